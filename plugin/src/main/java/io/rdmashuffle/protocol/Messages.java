package io.rdmashuffle.protocol;

import io.rdmashuffle.protocol.Message.BlockName;
import io.rdmashuffle.protocol.Message.Locate;
import io.rdmashuffle.protocol.Message.Located;
import io.rdmashuffle.protocol.Message.Range;
import io.rdmashuffle.protocol.Message.Refused;
import io.rdmashuffle.protocol.Message.Release;
import io.rdmashuffle.protocol.Message.Stage;
import io.rdmashuffle.protocol.Message.Staged;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.RemoteRegion;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Encodes staging messages, big-endian: version (1), type (1), id (8), then the record's other
 * components in their order. A list starts with its size (2).
 */
public final class Messages {
  private static final byte LOCATE = 1;
  private static final byte LOCATED = 2;
  private static final byte STAGE = 3;
  private static final byte STAGED = 4;
  private static final byte RELEASE = 5;
  private static final byte REFUSED = 6;
  private static final byte READING = 7;
  private static final byte READY = 8;

  private Messages() {}

  public static ByteBuffer encode(Message message) {
    ByteBuffer out = ByteBuffer.allocate(Connection.MAX_MESSAGE_BYTES);
    out.put((byte) EndpointRecord.VERSION).put((byte) 0).putLong(message.id());
    return out.put(1, putBody(out, message)).flip();
  }

  /** Returns the type. */
  private static byte putBody(ByteBuffer out, Message message) {
    if (message instanceof Locate locate) {
      out.putInt(locate.shuffleId());
      putList(out, locate.blocks(), block -> putName(out, block));
      return LOCATE;
    }
    if (message instanceof Located located) {
      putList(out, located.extents(), extent -> putExtent(out, extent));
      return LOCATED;
    }
    if (message instanceof Stage stage) {
      out.putInt(stage.shuffleId());
      putList(out, stage.ranges(), range -> putRange(out, range));
      return STAGE;
    }
    if (message instanceof Staged staged) {
      staged.window().writeTo(out.putLong(staged.leaseId()).putInt(staged.openRequests()));
      return STAGED;
    }
    if (message instanceof Refused refused) {
      out.put((byte) (refused.busy() ? 1 : 0));
      return REFUSED;
    }
    if (message instanceof Message.Reading reading) {
      out.putInt(reading.shuffleId());
      return READING;
    }
    return message instanceof Message.Ready ? READY : RELEASE;
  }

  private static void putName(ByteBuffer out, BlockName block) {
    out.putLong(block.mapId()).putInt(block.partition()).putInt(block.partitions());
  }

  private static void putExtent(ByteBuffer out, Extent extent) {
    out.putInt(extent.generation()).putLong(extent.offset()).putLong(extent.length());
    out.put((byte) (extent.hasChecksum() ? 1 : 0)).putInt(extent.checksum());
  }

  private static void putRange(ByteBuffer out, Range range) {
    out.putLong(range.mapId()).putInt(range.generation());
    out.putLong(range.offset()).putInt(range.length());
  }

  private static <T> void putList(ByteBuffer out, List<T> items, Consumer<T> putItem) {
    out.putShort((short) items.size());
    items.forEach(putItem);
  }

  /** Consumes the buffer's remaining bytes, which must be exactly one message. */
  public static Message decode(ByteBuffer in) throws ProtocolException {
    try {
      ProtocolException.requireVersion(in.get());
      Message message = body(in, in.get(), in.getLong());
      if (in.hasRemaining()) {
        throw new IllegalArgumentException("bytes are left over");
      }
      return message;
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      throw ProtocolException.malformed("message", e);
    }
  }

  private static Message body(ByteBuffer in, byte type, long id) {
    return switch (type) {
      case LOCATE -> new Locate(id, in.getInt(), list(in, () -> name(in)));
      case LOCATED -> new Located(id, list(in, () -> extent(in)));
      case STAGE -> new Stage(id, in.getInt(), list(in, () -> range(in)));
      case STAGED -> new Staged(id, in.getLong(), in.getInt(), RemoteRegion.readFrom(in));
      case READING -> new Message.Reading(id, in.getInt());
      case READY -> new Message.Ready(id);
      case RELEASE -> new Release(id);
      case REFUSED -> new Refused(id, in.get() != 0);
      default -> throw new IllegalArgumentException("type " + type);
    };
  }

  private static BlockName name(ByteBuffer in) {
    return new BlockName(in.getLong(), in.getInt(), in.getInt());
  }

  private static Extent extent(ByteBuffer in) {
    return new Extent(in.getInt(), in.getLong(), in.getLong(), in.get() != 0, in.getInt());
  }

  private static Range range(ByteBuffer in) {
    return new Range(in.getLong(), in.getInt(), in.getLong(), in.getInt());
  }

  private static <T> List<T> list(ByteBuffer in, Supplier<T> item) {
    int size = in.getShort();
    if (size < 1 || size > Message.MAX_ITEMS) {
      throw new IllegalArgumentException(size + " items");
    }
    List<T> items = new ArrayList<>(size);
    for (int i = 0; i < size; i++) {
      items.add(item.get());
    }
    return items;
  }
}
