package io.rdmashuffle.nativehelpers;

import java.io.IOException;

/** A failed call into rdma-core. The message names the call, the errno and the remedy. */
public final class NativeCallException extends IOException {
  public static final int EPERM = 1;
  public static final int ENOENT = 2;
  public static final int ENOMEM = 12;
  public static final int EACCES = 13;
  public static final int EFAULT = 14;
  public static final int ENODEV = 19;
  public static final int EMFILE = 24;
  public static final int ENOSYS = 38;
  public static final int EOPNOTSUPP = 95;
  public static final int EADDRINUSE = 98;
  public static final int EADDRNOTAVAIL = 99;
  public static final int ENETUNREACH = 101;
  public static final int EHOSTUNREACH = 113;

  private final int errno;

  /** Called by the native library. */
  NativeCallException(String call, int errno, String description) {
    super(call + " failed: " + description + " (errno " + errno + "). " + remedy(call, errno));
    this.errno = errno;
  }

  public int errno() {
    return errno;
  }

  private static String memoryRemedy() {
    long limit = NativeHelpers.memlockLimit();
    return limit == Long.MAX_VALUE
        ? "The memlock limit is unlimited, so the host or the device is short of memory. Register less."
        : ("The memlock limit is %s KiB. Raise it (ulimit -l, or LimitMEMLOCK for the systemd service or"
                + " the container runtime that starts this process), or register less memory.")
            .formatted(limit >> 10);
  }

  private static String remedy(String call, int errno) {
    if (call.equals("mmap")) {
      return "Check vm.max_map_count and ulimit -v, and keep files on local ext4 or XFS.";
    }
    if (call.equals("mlock")) {
      return "Check the memlock limit, and that no filter on system calls denies mlock.";
    }
    return switch (errno) {
      case ENOMEM -> memoryRemedy();
      case EPERM, EACCES ->
          call.startsWith("ibv_reg_mr")
              ? memoryRemedy()
              : "Let this user read and write /dev/infiniband/*, and use a port above 1023.";
      case EFAULT, EOPNOTSUPP ->
          "The device or file system does not allow this; keep files on local ext4 or XFS.";
      case ENOENT, ENODEV, ENOSYS ->
          "Check that `rdma link` lists a device, that the rdma_ucm module is loaded and that"
              + " /dev/infiniband is visible to this process.";
      case EMFILE -> "Raise the limit on open files (ulimit -n).";
      case EADDRINUSE -> "Choose another port, or port 0 for any free one.";
      case EADDRNOTAVAIL -> "Use an address of a network interface that has an RDMA device.";
      case ENETUNREACH, EHOSTUNREACH -> "Check the route to the peer's RDMA address.";
      default -> "See the kernel log (dmesg), and check the device with `ibv_devinfo`.";
    };
  }
}
