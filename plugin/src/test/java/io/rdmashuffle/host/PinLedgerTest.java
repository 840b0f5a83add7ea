package io.rdmashuffle.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PinLedgerTest {
  private static final long SLOT = 1024;
  private static final long HOST_BYTES = 2000 * SLOT;

  private Path file;

  @BeforeEach
  void createFile(@TempDir Path directory) throws IOException {
    file = Files.createFile(directory.resolve("ledger"));
    new MadeHost(directory).setMemory(HOST_BYTES, HOST_BYTES);
  }

  /** Once the file has content, grows until it is refused. */
  public static final class Claimant {
    public static void main(String[] arguments) throws Exception {
      Path file = Path.of(arguments[0]);
      PinLedger ledger = PinLedger.open(file, new MadeHost(file.getParent()).memory());
      System.out.println("ready");
      while (Files.size(file) == 0) {
        Thread.sleep(1);
      }
      long held = 0;
      while (ledger.hold(held + SLOT, 0)) {
        held += SLOT;
      }
      System.out.println("holds " + held);
      Thread.sleep(Long.MAX_VALUE);
      ledger.close();
    }
  }

  @Test
  void racingProcessesShareExactlyTheBoundAndAKilledOneLeavesNothing() throws IOException {
    List<Child> children = new ArrayList<>();
    try {
      for (int i = 0; i < 3; i++) {
        children.add(Child.startJava(Claimant.class, file.toString()));
      }
      children.forEach(child -> child.awaitLine("ready"));
      Files.writeString(file, "go");
      long held =
          children.stream()
              .mapToLong(child -> Long.parseLong(child.awaitLine("holds").replaceAll("\\D", "")))
              .sum();
      assertThat(held).isEqualTo(HOST_BYTES / 5);

      try (PinLedger late = PinLedger.open(file, new MadeHost(file.getParent()).memory())) {
        assertThat(late.hold(100 * SLOT, 100 * SLOT)).as("a base still fits").isTrue();
        assertThat(late.hold(101 * SLOT, 100 * SLOT)).isFalse();
        assertThat(late.heldByAll()).isEqualTo(HOST_BYTES / 4);
        for (Child child : children) {
          child.signal("KILL");
          child.awaitExit();
        }
        assertThat(late.heldByAll()).isEqualTo(100 * SLOT);
        assertThat(late.hold(500 * SLOT, 100 * SLOT)).isTrue();
      }
    } finally {
      children.forEach(Child::close);
    }
  }

  @Test
  void returnsAllButTheBaseEvenOnAKilledTasksThread() throws IOException {
    Thread.currentThread().interrupt();
    try (PinLedger ledger = PinLedger.open(file, new MadeHost(file.getParent()).memory())) {
      assertThat(ledger.hold(300 * SLOT, 10 * SLOT)).isTrue();
      assertThat(ledger.heldByAll()).isEqualTo(300 * SLOT);
      assertThat(ledger.hold(0, 10 * SLOT)).isTrue();
      assertThat(ledger.heldByAll()).isEqualTo(10 * SLOT);
    } finally {
      Thread.interrupted();
    }
  }
}
