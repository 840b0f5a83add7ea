package io.rdmashuffle.protocol;

import java.util.List;
import java.util.regex.Pattern;

/**
 * What passes over the host service's Unix socket. An executor says {@link Hello}, is welcomed, and
 * then names its outputs without waiting for answers. {@link NoticeFormat} encodes them.
 */
public sealed interface Notice {
  String DEFAULT_SOCKET = "/run/rdma-shuffle/service.sock";

  /**
   * An executor, and where Spark keeps its files. No text has a control character, so all are safe
   * in a log.
   *
   * @param application the same for all executors of one driver, and for no others
   * @param subdirectories how many each directory has
   * @param checksumAlgorithm the ending of the checksum files, or empty if they are not wanted
   */
  record Hello(
      String application, List<String> directories, int subdirectories, String checksumAlgorithm)
      implements Notice {
    public static final int MAX_DIRECTORIES = 256;
    private static final Pattern NAME = Pattern.compile("\\P{Cc}{1,512}");
    private static final Pattern DIRECTORY = Pattern.compile("/\\P{Cc}{0,2047}");
    private static final Pattern ALGORITHM = Pattern.compile("\\w{0,32}");

    public Hello {
      directories = List.copyOf(directories);
      if (directories.isEmpty()
          || directories.size() > MAX_DIRECTORIES
          || subdirectories < 1
          || !directories.stream().allMatch(DIRECTORY.asMatchPredicate())) {
        throw new IllegalArgumentException(
            "there must be 1 to %s directories, as absolute paths with no control character"
                .formatted(MAX_DIRECTORIES));
      }
      if (!NAME.matcher(application).matches() || !ALGORITHM.matcher(checksumAlgorithm).matches()) {
        throw new IllegalArgumentException(
            "the name of the application or of its checksum is unusable");
      }
    }
  }

  /** Answers {@link Hello} with what the application's reducers need. */
  record Welcome(EndpointRecord.Serving service) implements Notice {}

  /** The service's last words on a connection, with the cause and the remedy. */
  record Refusal(String reason) implements Notice {
    public Refusal {
      reason = reason.substring(0, Math.min(reason.length(), 4096)).replaceAll("\\p{Cc}", " ");
    }
  }

  /** How the executor itself holds an output. The order is the wire format. */
  enum Hold {
    /** Pinned or paged, so the service need not while the executor lives. */
    REGISTERED,
    /** The executor had no room for it. */
    NO_ROOM,
    /** It gave way to newer outputs, so it is worth room only if it is read again. */
    EVICTED
  }

  /**
   * A committed map output. A later notice of the same output replaces this one.
   *
   * @param hasChecksums whether its checksum file can be trusted
   * @param confined whether its pages may be charged to a memory limit
   */
  record Output(int shuffleId, long mapId, Hold hold, boolean hasChecksums, boolean confined)
      implements Notice {}
}
