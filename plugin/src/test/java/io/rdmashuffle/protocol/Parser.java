package io.rdmashuffle.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.protocol.DirectoryLayout.Head;
import io.rdmashuffle.protocol.DirectoryLayout.Part;
import io.rdmashuffle.protocol.DirectoryLayout.Slot;
import io.rdmashuffle.protocol.DirectoryLayout.Tile;
import io.rdmashuffle.transport.Region;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.spi.Handshake;
import io.rdmashuffle.transport.spi.Transport;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Each parser, with what must hold for any input. The property tests and the fuzzer share it. */
enum Parser {
  ENDPOINT_RECORD {
    @Override
    byte[] sample(Samples samples) {
      return EndpointRecords.encode(samples.record());
    }

    @Override
    boolean accepts(byte[] input) {
      try {
        EndpointRecord record = EndpointRecords.decode(input);
        assertThat(record.executorId()).hasSizeLessThan(input.length);
        if (record instanceof EndpointRecord.Serving serving) {
          DirectoryLayout layout = new DirectoryLayout(serving.directory().keyCount());
          assertThat(serving.directory().length()).isEqualTo(layout.rootBytes());
          assertThat(serving.addresses()).hasSizeBetween(1, 16);
          assertThat(serving.windowBytes()).isGreaterThanOrEqualTo(4096);
          assertThat(serving.pagedAlignment() & (serving.pagedAlignment() - 1)).isZero();
        }
        return true;
      } catch (ProtocolException rejected) {
        return false;
      }
    }
  },

  MESSAGE {
    @Override
    byte[] sample(Samples samples) {
      return contentOf(Messages.encode(samples.message()));
    }

    @Override
    boolean accepts(byte[] input) {
      Message message;
      try {
        message = Messages.decode(ByteBuffer.wrap(input));
      } catch (ProtocolException rejected) {
        return false;
      }
      ByteBuffer again = Messages.encode(message);
      assertThat(again.remaining()).isEqualTo(input.length);
      try {
        assertThat(Messages.decode(again)).isEqualTo(message);
      } catch (ProtocolException e) {
        throw new AssertionError(e);
      }
      return true;
    }
  },

  NOTICE {
    @Override
    byte[] sample(Samples samples) {
      try {
        return NoticeFormat.encode(samples.notice());
      } catch (IOException e) {
        throw new AssertionError(e);
      }
    }

    @Override
    boolean accepts(byte[] input) {
      try {
        Notice notice = NoticeFormat.read(new ByteArrayInputStream(input));
        if (notice instanceof Notice.Hello hello) {
          assertThat(hello.application() + hello.directories()).doesNotContainPattern("\\p{Cc}");
          assertThat(hello.checksumAlgorithm()).doesNotContain("/");
          assertThat(hello.directories()).allMatch(name -> name.startsWith("/"));
          assertThat(hello.subdirectories()).isPositive();
        }
        return notice != null;
      } catch (ProtocolException rejected) {
        return false;
      } catch (IOException e) {
        throw new AssertionError(e);
      }
    }
  },

  REMOTE_REGION {
    @Override
    byte[] sample(Samples samples) {
      RemoteRegion region = samples.region(1 + samples.offset());
      return contentOf(region.writeTo(ByteBuffer.allocate(64)).flip());
    }

    @Override
    boolean accepts(byte[] input) {
      ByteBuffer in = ByteBuffer.wrap(input);
      RemoteRegion region;
      try {
        region = RemoteRegion.readFrom(in);
      } catch (IllegalArgumentException rejected) {
        return false;
      }
      assertThat(region.address() + region.length()).isGreaterThan(region.address());
      assertThat(region.writeTo(ByteBuffer.allocate(64)).flip()).isEqualTo(in.flip());
      return true;
    }
  },

  HANDSHAKE {
    private final Token token = Token.of(new Samples(0).bytes(Token.BYTES));

    @Override
    byte[] sample(Samples samples) {
      return samples.random.nextBoolean()
          ? Handshake.hello(token)
          : Handshake.reply(Handshake.Verdict.ACCEPTED, samples.keyCount - 1);
    }

    @Override
    boolean accepts(byte[] input) {
      if (Handshake.judge(
                  ByteBuffer.wrap(input),
                  shown ->
                      token.equals(shown)
                          ? new Transport.Tenant(null, null, Transport.Room.ALWAYS)
                          : null)
              .verdict()
          == Handshake.Verdict.ACCEPTED) {
        assertThat(Arrays.copyOfRange(input, 8, 8 + Token.BYTES)).isEqualTo(token.toBytes());
        return true;
      }
      try {
        int keyIndex = Handshake.keyIndexOf(ByteBuffer.wrap(input), "the peer");
        assertThat(keyIndex).isBetween(0, RemoteRegion.MAX_KEYS - 1);
        assertThat(input).startsWith(Handshake.reply(Handshake.Verdict.ACCEPTED, keyIndex));
        return true;
      } catch (TransportException rejected) {
        return false;
      }
    }
  },

  /**
   * The input is a key count, a slot, a link, a part and two offsets. Each is given a right check,
   * or nothing would get as far as the tests of range.
   */
  DIRECTORY {
    @Override
    byte[] sample(Samples samples) {
      DirectoryLayout layout = new DirectoryLayout(samples.keyCount);
      int partitions = 1 + samples.random.nextInt(5000);
      Tile tile = samples.tile(partitions);
      ByteBuffer out = ByteBuffer.allocate(1 + layout.slotBytes() + layout.headBytes(1) + 16);
      layout.putSlot(
          out.put((byte) (samples.keyCount - 1)).slice(), 0, new Slot(1, partitions, tile));
      ByteBuffer head = out.position(1 + layout.slotBytes()).slice();
      layout.putPrevious(head, 0, samples.tile(partitions));
      layout.putPart(head, 0, 0, samples.part(tile));
      head.position(layout.headBytes(1)).putLong(samples.offset()).putLong(samples.offset());
      return out.array();
    }

    @Override
    boolean accepts(byte[] input) {
      ByteBuffer in = ByteBuffer.wrap(Arrays.copyOf(input, 512));
      DirectoryLayout layout = new DirectoryLayout(1 + Math.floorMod(in.get(), 9));
      Slot slot = layout.slotFrom(sealed(in, layout.slotBytes()), 0);
      if (slot == null) {
        return false;
      }
      Tile tile = slot.newest();
      assertThat(tile.region().length()).isBetween(1L, (long) Region.MAX_BYTES);
      assertReadable(tile, 0, layout.headBytes(tile.parts()));
      ByteBuffer bytes = ByteBuffer.allocate(layout.headBytes(tile.parts()));
      bytes.put(sealed(in, layout.headBytes(0)));
      bytes.put(sealed(in, layout.headBytes(1) - layout.headBytes(0)));
      Head head = layout.headFrom(bytes, 0, slot.partitions(), tile);
      if (head.previous() != null) {
        assertThat(head.previous().region().address()).isLessThan(tile.region().address());
      }
      int last = slot.partitions() - 1;
      assertReadable(tile, layout.bandOffset(tile, last), layout.bandBytes(tile, last, 2));
      for (Part part : head.parts()) {
        assertThat(part.column().index()).isBetween(0, tile.columns() - 1);
        if (part.region() != null) {
          assertThat(part.fileOffset() + part.region().length()).isGreaterThan(part.fileOffset());
        }
        if (part.endMark() != null) {
          long length = part.region().length();
          assertThat(part.endMark().offsetIn(length)).isBetween(0L, length - 1);
        }
        checkEntries(layout, tile, part, in.getLong(), in.getLong());
      }
      return true;
    }

    private void checkEntries(DirectoryLayout layout, Tile tile, Part part, long from, long to) {
      int headBytes = layout.headBytes(tile.parts());
      ByteBuffer bytes = ByteBuffer.allocate(headBytes + layout.bandBytes(tile, 0, 1));
      layout.putEntry(bytes, tile, 0, part.column(), 0, from, 0);
      layout.putEntry(bytes, tile, 0, part.column(), 1, to, 0);
      ByteBuffer band = bytes.position(headBytes).slice();
      Extent extent = DirectoryLayout.extentFrom(band, 0, tile, 0, part.column(), 0);
      assertThat(extent != null)
          .isEqualTo(from >= 0 && to >= from && to - from <= Extent.MAX_LENGTH);
    }

    private void assertReadable(Tile tile, long offset, int length) {
      assertThat(length).isBetween(1, DirectoryLayout.MAX_READ_BYTES);
      assertThat(offset).isBetween(0L, tile.region().length() - length);
    }

    private ByteBuffer sealed(ByteBuffer in, int length) {
      ByteBuffer record = in.slice(in.position(), length);
      in.position(in.position() + length);
      RecordChecks.seal(record, 0);
      return record;
    }
  };

  /** An input that is accepted. */
  abstract byte[] sample(Samples samples);

  /** Throws if the parser fails in any way but its declared one, or lets nonsense through. */
  abstract boolean accepts(byte[] input);

  private static byte[] contentOf(ByteBuffer buffer) {
    return Arrays.copyOf(buffer.array(), buffer.limit());
  }
}
