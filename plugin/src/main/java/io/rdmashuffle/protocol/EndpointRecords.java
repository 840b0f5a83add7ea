package io.rdmashuffle.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rdmashuffle.protocol.EndpointRecord.Absent;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Encodes endpoint records, big-endian. The version comes first, and the bytes never name a class.
 * Zeroes may follow a record, so that its file can keep its length when it changes.
 */
public final class EndpointRecords {
  public static final int MAX_BYTES = 64 << 10;

  private static final int MAX_TEXT_BYTES = 1000;
  private static final int MAX_ADDRESSES = 16;

  private EndpointRecords() {}

  public static byte[] encode(EndpointRecord record) {
    ByteBuffer out = ByteBuffer.allocate(2 * MAX_BYTES);
    out.putInt(EndpointRecord.VERSION);
    write(out, record);
    return Arrays.copyOf(out.array(), out.position());
  }

  public static EndpointRecord decode(byte[] bytes) throws ProtocolException {
    try {
      ByteBuffer in = ByteBuffer.wrap(bytes);
      ProtocolException.requireVersion(in.getInt());
      String executorId = readText(in);
      EndpointRecord record =
          in.get() != 0 ? readServing(in, executorId, true) : new Absent(executorId, readText(in));
      while (in.hasRemaining()) {
        if (in.get() != 0) {
          throw new IllegalArgumentException("bytes are left over");
        }
      }
      return record;
    } catch (RuntimeException e) {
      throw ProtocolException.malformed("endpoint record", e);
    }
  }

  private static void write(ByteBuffer out, EndpointRecord record) {
    writeText(out, record.executorId());
    out.put((byte) (record instanceof Serving ? 1 : 0));
    if (!(record instanceof Serving serving)) {
      writeText(out, ((Absent) record).reason());
      return;
    }
    out.putLong(serving.nonce());
    out.put(serving.token().toBytes());
    out.putInt(serving.addresses().size());
    for (Address address : serving.addresses()) {
      writeText(out, address.kind().name());
      writeText(out, address.host());
      out.putInt(address.port());
      writeText(out, address.device());
    }
    out.putInt(serving.queueDepth());
    out.putInt(serving.windowBytes());
    out.putInt(serving.pagedAlignment());
    serving.directory().writeTo(out);
    Serving service = serving.service();
    out.put((byte) (service != null ? 1 : 0));
    if (service != null) {
      write(out, service);
    }
  }

  private static Serving readServing(ByteBuffer in, String executorId, boolean mayNameService) {
    long nonce = in.getLong();
    Token token = Token.of(readBytes(in, Token.BYTES));
    List<Address> addresses = new ArrayList<>();
    for (int left = readCount(in, MAX_ADDRESSES); left > 0; left--) {
      Kind kind = Kind.valueOf(readText(in));
      addresses.add(new Address(kind, readText(in), in.getInt(), readText(in)));
    }
    int queueDepth = in.getInt();
    int windowBytes = in.getInt();
    int pagedAlignment = in.getInt();

    RemoteRegion directory = RemoteRegion.readFrom(in);
    Serving service = null;
    if (in.get() != 0) {
      String name = readText(in);
      if (!mayNameService || in.get() == 0) {
        throw new IllegalArgumentException("a service that names another, or does not listen");
      }
      service = readServing(in, name, false);
    }
    return new Serving(
        executorId,
        nonce,
        token,
        addresses,
        queueDepth,
        windowBytes,
        pagedAlignment,
        directory,
        service);
  }

  private static void writeText(ByteBuffer out, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    int length = Math.min(bytes.length, MAX_TEXT_BYTES);
    out.putInt(length);
    out.put(bytes, 0, length);
  }

  private static String readText(ByteBuffer in) {
    return new String(readBytes(in, readCount(in, MAX_TEXT_BYTES)), UTF_8);
  }

  private static int readCount(ByteBuffer in, int most) {
    int count = in.getInt();
    if (count < 0 || count > most) {
      throw new IllegalArgumentException("a count of " + count);
    }
    return count;
  }

  private static byte[] readBytes(ByteBuffer in, int count) {
    byte[] bytes = new byte[count];
    in.get(bytes);
    return bytes;
  }
}
