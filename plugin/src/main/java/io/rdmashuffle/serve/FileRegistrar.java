package io.rdmashuffle.serve;

import io.rdmashuffle.files.DescriptorCache;
import io.rdmashuffle.files.FileIdentity;
import io.rdmashuffle.local.MapOutput;
import io.rdmashuffle.protocol.EndMark;
import io.rdmashuffle.transport.Domain;
import io.rdmashuffle.transport.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Registers an output's data file, as regions that are pinned or paged. Thread-safe. */
record FileRegistrar(
    Domain domain, ServeOptions options, RegistrationBudget budget, DescriptorCache descriptors) {

  /** The same for both kinds, so that an output which loses its pins needs no more records. */
  private int partBytes() {
    return Math.min(
        options.regionBytes(), options.pages() ? Region.MAX_PAGED_BYTES : Region.MAX_BYTES);
  }

  long partsOf(MapOutput output) {
    return (output.length + partBytes() - 1) / partBytes();
  }

  Charge chargeOf(MapOutput output, boolean paged) {
    return chargeOf(output.length, partsOf(output), paged);
  }

  private Charge chargeOf(long bytes, long regions, boolean paged) {
    return paged ? budget.ofPaged(bytes, regions) : budget.ofPinned(bytes, regions);
  }

  /**
   * Takes over the output's charge, which the caller has reserved, and refunds it if it throws.
   *
   * @return the file's regions, in its order
   */
  List<ChargedRegion> register(int shuffleId, long mapId, MapOutput output, boolean paged)
      throws IOException {
    List<ChargedRegion> regions = new ArrayList<>(1);
    boolean done = false;
    try {
      for (long at = 0; at < output.length; at += partBytes()) {
        int length = (int) Math.min(partBytes(), output.length - at);
        EndMark mark = paged ? endMarkOf(output, at, length) : null;
        Region region =
            paged
                ? domain.registerPagedFile(output.path, at, length, descriptors)
                : domain.registerFile(output.path, at, length, descriptors);
        regions.add(new ChargedRegion(shuffleId, mapId, region, chargeOf(length, 1, paged), mark));
      }
      // This can come long after the commit, and finds the file by its name.
      if (MapOutput.generationOf(FileIdentity.of(output.path)) != output.generation) {
        throw new IOException(output.path + " has changed since it was committed.");
      }
      done = true;
      return regions;
    } finally {
      if (!done) {
        regions.forEach(each -> each.region().close());
        budget.refund(chargeOf(output, paged));
      }
    }
  }

  private EndMark endMarkOf(MapOutput output, long offset, int length) throws IOException {
    ByteBuffer lastPage = ByteBuffer.allocate((length - 1) % options.pageBytes() + 1);
    output.read(lastPage, offset + length - lastPage.capacity());
    return EndMark.of(lastPage.flip());
  }
}
