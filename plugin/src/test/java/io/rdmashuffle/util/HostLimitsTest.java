package io.rdmashuffle.util;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rdmashuffle.testing.Child;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class HostLimitsTest {
  @Test
  void readsTheLimitsThatAProcessWasGiven() {
    List<String> command = new ArrayList<>(List.of("prlimit", "--memlock=65536", "--nofile=777"));
    if (output("id", "-u").equals("0")) {
      // Root is exempt from the memlock limit while it has this capability.
      command.addAll(List.of("setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"));
    }
    command.addAll(List.of(Child.javaCommand(List.of(), Printer.class)));
    int pageBytes = Integer.parseInt(output("getconf", "PAGESIZE"));
    assertThat(output(command.toArray(String[]::new)))
        .endsWith(new HostLimits(65536, 777, pageBytes).toString());
  }

  @Test
  void theMemlockLimitAppliesToRootOfAUserNamespace() {
    List<String> command =
        new ArrayList<>(
            List.of("prlimit", "--memlock=65536", "unshare", "--user", "--map-root-user"));
    try (Child probe = Child.start("unshare", "--user", "--map-root-user", "true")) {
      assumeTrue(probe.awaitExit() == 0, "This host allows no user namespaces");
    }
    command.addAll(List.of(Child.javaCommand(List.of(), Printer.class)));
    assertThat(output(command.toArray(String[]::new))).contains("memlockBytes=65536,");
  }

  private static String output(String... command) {
    try (Child child = Child.start(command)) {
      return child.awaitSuccess();
    }
  }

  static final class Printer {
    public static void main(String[] unused) {
      System.out.println(HostLimits.ofThisProcess());
    }
  }
}
