package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.spi.Memory;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Maps files for paging on demand, each at a higher address than the last. A paged region's iova
 * has to be its address, and devices reissue keys, so only a new address keeps a stale key from
 * reaching another file. Nothing is reserved, since YARN counts virtual memory. Thread-safe.
 */
final class PagedAddresses {
  /** From 1 TiB, which leaves the low addresses to the JVM's heap. */
  static final PagedAddresses OF_THIS_PROCESS =
      new PagedAddresses(1L << 40, Memory.PAGED_ADDRESSES_END);

  private static final long FIRST_LEAP_BYTES = 1 << 20;
  private static final long MAX_LEAP_BYTES = 64L << 30;

  private final long start;
  private final long end;
  private final AtomicLong next;

  PagedAddresses(long start, long end) {
    this.start = start;
    this.end = end;
    this.next = new AtomicLong(start);
  }

  Memory.Placement map(Path file, long offset, int length) throws IOException {
    int page = Memory.pageBytes();
    long lead = offset % page;
    long span = (lead + length + page - 1) / page * page;
    // Read-only, or else writeback would take the pages from the device.
    try (FileInputStream in = new FileInputStream(file.toFile())) {
      for (long leap = 0; ; leap = Math.min(MAX_LEAP_BYTES, 2 * leap + FIRST_LEAP_BYTES)) {
        long address = take(leap + span + page) + leap;
        if (NativeHelpers.mapFileAt(in.getFD(), offset - lead, span, address)) {
          // To others than a file's writers, the kernel says that every page is cached.
          if (Files.isWritable(file)) {
            NativeHelpers.populateCached(address, span);
          }
          return new Memory.Placement(address + lead, () -> NativeHelpers.unmap(address, span));
        }
      }
    }
  }

  private long take(long bytes) throws IOException {
    long address = next.getAndUpdate(now -> Math.min(end, now + bytes));
    if (address + bytes > end) {
      throw new IOException(
          "This process has used all %s GiB of addresses for files that are not pinned. Restart it."
              .formatted((end - start) >> 30));
    }
    return address;
  }
}
