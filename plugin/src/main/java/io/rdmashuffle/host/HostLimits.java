package io.rdmashuffle.host;

import io.rdmashuffle.util.DirectBuffers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * What the kernel allows this process.
 *
 * @param memlockBytes {@link Long#MAX_VALUE} if there is no limit, or it does not apply
 */
public record HostLimits(long memlockBytes, long openFiles, int pageBytes) {
  private static final long CAP_IPC_LOCK = 1 << 14;

  /** Where /proc does not say, this assumes no memlock limit and few files. */
  public static HostLimits ofThisProcess() {
    return new HostLimits(
        isExemptFromMemlock() ? Long.MAX_VALUE : limit("Max locked memory", Long.MAX_VALUE),
        limit("Max open files", 1024),
        DirectBuffers.pageBytes());
  }

  /** Inside a user namespace the capability does not count, though the process shows it. */
  private static boolean isExemptFromMemlock() {
    return isInFirstNamespace("user", 4026531837L) && hasIpcLock("CapEff:");
  }

  private static boolean hasIpcLock(String set) {
    String capabilities = field("status", set);
    return !capabilities.isEmpty()
        && (Long.parseUnsignedLong(capabilities, 16) & CAP_IPC_LOCK) != 0;
  }

  /** How this process can be freed of its memlock limit, in whole sentences. */
  public static String memlockRemedy() {
    if (!hasOwnProcessIds()) {
      return "Raise it to unlimited: ulimit -l, limits.d for logins, or LimitMEMLOCK under systemd.";
    }
    // No container has it in its bounding set unless it was asked for.
    return (hasIpcLock("CapBnd:")
            ? "This container was given IPC_LOCK, which does nothing unless it runs as the host's root. "
            : "")
        + "Raise the limit to unlimited for the container runtime, whose limit containers inherit:"
        + " LimitMEMLOCK=infinity for containerd, or --ulimit memlock=-1 with Docker.";
  }

  /** Whether this process is set apart from the host's others, as it is in any container. */
  public static boolean hasOwnProcessIds() {
    return !isInFirstNamespace("pid", 4026531836L);
  }

  /** Whether {@code ulimit -v} is set, against which every mapping counts. */
  public static boolean limitsAddressSpace() {
    return limit("Max address space", Long.MAX_VALUE) != Long.MAX_VALUE;
  }

  /**
   * Only the first namespace has this fixed number, and a kernel without namespaces has no link.
   */
  private static boolean isInFirstNamespace(String kind, long number) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/ns", kind))
          .toString()
          .equals(kind + ":[" + number + "]");
    } catch (IOException noNamespaces) {
      return true;
    }
  }

  private static long limit(String name, long otherwise) {
    String text = field("limits", name);
    return text.matches("\\d{1,18}")
        ? Long.parseLong(text)
        : text.isEmpty() ? otherwise : Long.MAX_VALUE;
  }

  /** The first word after a label in a file of /proc/self. */
  private static String field(String file, String label) {
    return KernelFiles.after(label, Path.of("/proc/self", file)).replaceFirst("\\s.*", "");
  }
}
