package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.host.KernelFiles;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What sysfs says of a device's speed and place. Where it is silent, all devices are alike. */
final class Topology {
  private static final Path DEVICES = Path.of("/sys/class/infiniband");
  private static final String ALLOWED_CPUS = "Cpus_allowed_list:";
  private static final Pattern RATE = Pattern.compile("(\\d{1,6}(?:\\.\\d+)?) Gb/sec");

  private Topology() {}

  /** Zero if unknown. The kernel knows newer speeds than rdma-core's headers may. */
  static int megabitsPerSecond(String device, int port) {
    Matcher rate =
        RATE.matcher(KernelFiles.after("", DEVICES.resolve(device + "/ports/" + port + "/rate")));
    return rate.lookingAt() ? (int) (Double.parseDouble(rate.group(1)) * 1000) : 0;
  }

  /** False only if this process is kept off every core of the device's NUMA node. */
  static boolean isNear(String device) {
    BitSet local = KernelFiles.numbersAfter("", DEVICES.resolve(device + "/device/local_cpulist"));
    BitSet allowed = KernelFiles.numbersAfter(ALLOWED_CPUS, Path.of("/proc/self/status"));
    return local.isEmpty() || allowed.isEmpty() || local.intersects(allowed);
  }
}
