package io.rdmashuffle.protocol;

import io.rdmashuffle.protocol.Notice.Hello;
import io.rdmashuffle.protocol.Notice.Hold;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UTFDataFormatException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encodes notices, big-endian: the length of the rest (4), version (1), type (1), then the record's
 * components in their order. The first two fields are a contract between releases, so that each can
 * tell when it has met another.
 */
public final class NoticeFormat {
  public static final int MAX_BYTES = 64 << 10;

  private static final byte HELLO = 1;
  private static final byte WELCOME = 2;
  private static final byte REFUSAL = 3;
  private static final byte OUTPUT = 4;

  private NoticeFormat() {}

  public static byte[] encode(Notice notice) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(0);
    out.write(EndpointRecord.VERSION);
    writeBody(out, notice);
    int length = bytes.size() - Integer.BYTES;
    if (length > MAX_BYTES) {
      throw new IOException("A notice may have %s bytes, not %s.".formatted(MAX_BYTES, length));
    }
    return ByteBuffer.wrap(bytes.toByteArray()).putInt(length).array();
  }

  private static void writeBody(DataOutputStream out, Notice notice) throws IOException {
    if (notice instanceof Hello hello) {
      out.write(HELLO);
      out.writeUTF(hello.application());
      out.writeShort(hello.directories().size());
      for (String directory : hello.directories()) {
        out.writeUTF(directory);
      }
      out.writeInt(hello.subdirectories());
      out.writeUTF(hello.checksumAlgorithm());
    } else if (notice instanceof Notice.Welcome welcome) {
      out.write(WELCOME);
      out.write(EndpointRecords.encode(welcome.service()));
    } else if (notice instanceof Notice.Refusal refusal) {
      out.write(REFUSAL);
      out.writeUTF(refusal.reason());
    } else if (notice instanceof Notice.Output output) {
      out.write(OUTPUT);
      out.writeInt(output.shuffleId());
      out.writeLong(output.mapId());
      out.write(output.hold().ordinal());
      out.writeBoolean(output.hasChecksums());
      out.writeBoolean(output.confined());
    }
  }

  /**
   * Blocks for the next notice. Null if the stream ends between two.
   *
   * @throws ProtocolException for one that is malformed, cut short, too long or of another version
   */
  public static @Nullable Notice read(InputStream stream) throws IOException {
    byte[] prefix = stream.readNBytes(Integer.BYTES);
    if (prefix.length == 0) {
      return null;
    }
    int length = prefix.length < Integer.BYTES ? 0 : ByteBuffer.wrap(prefix).getInt();
    if (length < 1 || length > MAX_BYTES) {
      throw ProtocolException.malformed("notice", "a length of " + length);
    }
    byte[] bytes = stream.readNBytes(length);
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    try {
      ProtocolException.requireVersion(in.readByte());
      Notice notice = readBody(in);
      if (in.available() > 0 || bytes.length < length) {
        throw new IllegalArgumentException("its length is wrong");
      }
      return notice;
    } catch (EOFException | UTFDataFormatException | IllegalArgumentException e) {
      throw ProtocolException.malformed("notice", e);
    }
  }

  private static Notice readBody(DataInputStream in) throws IOException {
    byte type = in.readByte();
    return switch (type) {
      case HELLO -> new Hello(in.readUTF(), texts(in), in.readInt(), in.readUTF());
      case WELCOME -> welcome(EndpointRecords.decode(in.readAllBytes()));
      case REFUSAL -> new Notice.Refusal(in.readUTF());
      case OUTPUT ->
          new Notice.Output(
              in.readInt(),
              in.readLong(),
              hold(in.readUnsignedByte()),
              in.readBoolean(),
              in.readBoolean());
      default -> throw new IllegalArgumentException("type " + type);
    };
  }

  private static List<String> texts(DataInputStream in) throws IOException {
    List<String> texts = new ArrayList<>();
    for (int left = in.readUnsignedShort(); left > 0; left--) {
      texts.add(in.readUTF());
    }
    return texts;
  }

  private static Notice welcome(EndpointRecord record) {
    if (record instanceof EndpointRecord.Serving service && service.service() == null) {
      return new Notice.Welcome(service);
    }
    throw new IllegalArgumentException("a record that is no service's");
  }

  private static Hold hold(int ordinal) {
    if (ordinal >= Hold.values().length) {
      throw new IllegalArgumentException("hold " + ordinal);
    }
    return Hold.values()[ordinal];
  }
}
