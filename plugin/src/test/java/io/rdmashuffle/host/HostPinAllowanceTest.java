package io.rdmashuffle.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.host.OwnerBounds.Source;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a host of 160 GiB, which is short below 10 GiB and has enough from 16 GiB on. */
class HostPinAllowanceTest {
  private static final long GIB = 1 << 30;
  private static final long HOST_GIB = 160;

  @TempDir Path directory;

  private MadeHost host;

  /** As it would be with nothing pinned. */
  private long availableGib;

  private final ArrayDeque<Runnable> timers = new ArrayDeque<>();
  private final List<Owner> owners = new ArrayList<>();

  /** Pins and unpins outputs of 1 GiB. */
  private final class Owner implements Scheduler {
    final HostPinAllowance allowance;
    int outputs;

    Owner(Source source) throws IOException {
      this(source, host.memory());
    }

    Owner(Source source, HostMemory memory) throws IOException {
      MemoryPlan plan = new MemoryPlan(1, source, 99 * GIB, 99 * GIB, 0, 0, 0, 0, 0, 0);
      PinLedger ledger = PinLedger.open(directory.resolve("ledger"), memory);
      allowance = new HostPinAllowance(ledger, memory, plan, this);
      allowance.start(bytes -> unpin((int) Math.min(outputs, (bytes + GIB - 1) / GIB)));
      owners.add(this);
    }

    int pin(int most) {
      int before = outputs;
      while (outputs - before < most && allowance.tryPin(GIB)) {
        outputs++;
        setAvailable(availableGib);
      }
      return outputs - before;
    }

    long unpin(int count) {
      outputs -= count;
      setAvailable(availableGib);
      allowance.unpinned(count * GIB);
      return count * GIB;
    }

    @Override
    public long nanoTime() {
      return 0;
    }

    @Override
    public Runnable schedule(Runnable task, long delayNanos) {
      timers.add(task);
      return () -> timers.remove(task);
    }
  }

  @BeforeEach
  void createHost() throws IOException {
    Files.createFile(directory.resolve("ledger"));
    host = new MadeHost(directory);
    setAvailable(150);
  }

  @AfterEach
  void close() {
    owners.forEach(owner -> owner.allowance.close());
  }

  @Test
  void executorsShareTheHostAndOneThatIsSetIsCountedButNotBound() throws IOException {
    Owner first = new Owner(Source.HOST);
    Owner second = new Owner(Source.HOST);
    Owner set = new Owner(Source.SETTING);
    assertThat(first.pin(20)).isEqualTo(20);
    assertThat(set.pin(5)).isEqualTo(5);
    assertThat(second.pin(99)).isEqualTo(6);
    first.unpin(10);
    assertThat(second.pin(99)).isEqualTo(10);

    assertThat(set.pin(50)).isEqualTo(50);
    // All but 5 GiB of this is what the one that is set has pinned.
    setAvailable(60);
    runTimers();
    assertThat(List.of(first.outputs, second.outputs, set.outputs)).containsExactly(0, 0, 55);
  }

  @Test
  void unpinsOnlyWhatTheHostLacksAndDoesNotFlutter() throws IOException {
    Owner first = new Owner(Source.HOST);
    Owner second = new Owner(Source.HOST);
    first.pin(20);
    second.pin(10);

    setAvailable(30 + 11);
    runTimers();
    assertThat(first.outputs + second.outputs).isEqualTo(30);
    assertThat(first.pin(1)).isZero();

    setAvailable(30 + 9);
    runTimers();
    assertThat(first.outputs + second.outputs).isBetween(21, 23);
    assertThat(List.of(first.outputs, second.outputs)).allMatch(left -> left > 5);

    setAvailable(150);
    assertThat(first.pin(5)).isEqualTo(5);
  }

  @Test
  void executorsThatAreBoundShareTheirNodeAndWatchIt() throws IOException {
    host.setNode(1, 42 * GIB, 40 * GIB);
    host.setNode(2, 42 * GIB, 40 * GIB);
    Owner first = new Owner(Source.HOST, host.ofProcess("1", "default"));
    Owner second = new Owner(Source.HOST, host.ofProcess("0-3", "bind:1"));
    Owner elsewhere = new Owner(Source.HOST, host.ofProcess("2", "default"));
    assertThat(first.pin(5)).isEqualTo(5);
    assertThat(second.pin(99)).isEqualTo(3);
    assertThat(elsewhere.pin(99)).isEqualTo(8);
    assertThat(new Owner(Source.HOST).pin(99)).as("the rest of the host's fifth").isEqualTo(15);

    host.setNode(1, 42 * GIB, GIB);
    runTimers();
    assertThat(List.of(first.outputs, second.outputs, elsewhere.outputs)).containsExactly(0, 0, 8);
  }

  @Test
  void watchesOnlyWhileSomethingIsPinned() throws IOException {
    Owner owner = new Owner(Source.HOST);
    assertThat(timers).isEmpty();
    for (int round = 0; round < 2; round++) {
      owner.pin(3);
      runTimers();
      assertThat(timers).hasSize(1);
      owner.unpin(3);
      runTimers();
      assertThat(timers).isEmpty();
    }
  }

  @Test
  void aFailedLookAtTheHostUnpinsNothing() throws IOException {
    Owner owner = new Owner(Source.HOST);
    owner.pin(3);
    Files.delete(directory.resolve("proc/meminfo"));
    runTimers();
    assertThat(owner.outputs).isEqualTo(3);

    setAvailable(1);
    runTimers();
    assertThat(owner.outputs).isZero();
  }

  private void runTimers() {
    for (int i = 0; i < 100 && !timers.isEmpty(); i++) {
      timers.remove().run();
    }
  }

  /** The kernel takes off what is pinned, since that is locked too. */
  private void setAvailable(long gibibytes) {
    availableGib = gibibytes;
    long pinned = owners.stream().mapToLong(owner -> owner.outputs).sum();
    try {
      host.setMemory(HOST_GIB * GIB, Math.max(1024, (gibibytes - pinned) * GIB));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
