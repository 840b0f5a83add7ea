package io.rdmashuffle.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.files.FileAccess;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.service.ServedExecutor;
import io.rdmashuffle.transport.Paging;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a host service serves, who gives way in it, and what it lets go. */
class ServiceTest {
  private static final int OUTPUT_BYTES = 16 << 10;
  private static final Duration SETTLING = Duration.ofSeconds(1);

  private World world;
  private Output output;
  private final Map<Integer, Output> copies = new HashMap<>();
  private long nextMapId;

  @BeforeEach
  void makeWorld(@TempDir Path directory) {
    world = new World(0, directory);
    world.limits.windowBytes++;
    output = Output.even(directory, 1, 4, OUTPUT_BYTES / 4);
  }

  @AfterEach
  void requireNoLeak() {
    world.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void endedOwnersOfOneHostAreReadOverOneSession(boolean hasFallback) {
    world.limits.hasFallback = hasFallback;
    Service service = serviceFor(100);
    for (int i = 0; i < 8; i++) {
      write(ownerBeside(service), 0, 2).end();
    }
    Reducer reducer = world.addReducer();

    assertThat(read(reducer, 0).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.service"))
        .isEqualTo(reducer.counter("bytes.direct"))
        .isEqualTo(16L * OUTPUT_BYTES);
    assertThat(reducer.counter("connects")).isOne();
    assertThat(reducer.counter("retries")).isZero();
  }

  @Test
  void itPinsOnlyWhatALiveOwnerHasNoRoomFor() {
    world.limits.pinnedBytes = 2 * OUTPUT_BYTES;
    Service service = serviceFor(100);
    write(ownerBeside(service), 0, 10);
    Reducer reducer = world.addReducer();

    assertThat(service.pinnedBytes()).as("before any reader").isEqualTo(8L * OUTPUT_BYTES);
    assertThat(read(reducer, 0).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.direct")).isEqualTo(10L * OUTPUT_BYTES);
    assertThat(reducer.counter("bytes.service")).isEqualTo(8L * OUTPUT_BYTES);
  }

  @Test
  void whatAnOwnerHasEvictedIsPinnedOnlyWhenItIsReadAgain() {
    world.limits.pinnedBytes = 2 * OUTPUT_BYTES;
    Service service = serviceFor(100);
    Owner owner = write(ownerBeside(service), 0, 2);
    owner.server.noteRead(0, Integer.MAX_VALUE);
    write(owner, 1, 2);
    Reducer reducer = world.addReducer();

    assertThat(service.pinnedBytes()).isZero();
    assertThat(read(reducer, 0).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.service"))
        .isEqualTo(reducer.counter("bytes.direct"))
        .isEqualTo(2L * OUTPUT_BYTES);
  }

  @ParameterizedTest
  @EnumSource(names = {"NONE", "ANY_OFFSET"})
  void aConfinedOwnersOutputsArePagedOrStaged(Paging.Mode paging) {
    world.limits.paging = paging;
    Service service = serviceFor(100);
    Owner owner = ownerBeside(service);
    owner.confined = true;
    write(owner, 0, 4).end();
    Reducer reducer = world.addReducer();

    assertThat(read(reducer, 0).gotEverything()).isTrue();
    assertThat(service.pinnedBytes()).isZero();
    assertThat(reducer.counter(paging == Paging.Mode.NONE ? "bytes.staged" : "bytes.paged"))
        .isEqualTo(reducer.counter("bytes.service"))
        .isEqualTo(4L * OUTPUT_BYTES);
  }

  @Test
  void aLateApplicationGetsItsShareAndAUserGainsNothingByHavingMany() {
    world.limits.pinnedBytes = 0;
    Service service = serviceFor(12);
    write(world.addOwner().beside(service, 1, "first"), 0, 20);
    write(world.addOwner().beside(service, 1, "second"), 1, 20);
    assertThat(List.of(pinnedOutputs(0), pinnedOutputs(1))).containsExactly(6L, 6L);

    write(world.addOwner().beside(service, 2, "first"), 2, 20);
    assertThat(List.of(pinnedOutputs(0), pinnedOutputs(1), pinnedOutputs(2)))
        .containsExactly(3L, 3L, 6L);
  }

  @Test
  void whatIsBeingReadComesFirstAndGivesWayAfterwards() {
    world.limits.pinnedBytes = 0;
    Service service = serviceFor(4);
    Owner owner = ownerBeside(service);
    write(write(owner, 0, 4), 1, 4);
    Reducer reducer = world.addReducer();

    assertThat(read(reducer, 1).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.direct")).isEqualTo(4L * OUTPUT_BYTES);

    write(world.addOwner().beside(service, 2, "another"), 2, 4);
    assertThat(pinnedOutputs(1)).as("while it is being read").isEqualTo(4);
    world.clock.advance(Message.Reading.LASTS);
    write(owner, 3, 4);
    assertThat(pinnedOutputs(3)).isEqualTo(4);
  }

  @Test
  void twoSidesOfAJoinDoNotEvictEachOther() {
    world.limits.pinnedBytes = 0;
    Service service = serviceFor(4);
    write(write(ownerBeside(service), 0, 4), 1, 4);
    Reducer reducer = world.addReducer();

    for (int task = 0; task < 30; task++) {
      world.finish(List.of(reducer.readAll(0), reducer.readAll(1)));
      world.clock.advance(SETTLING);
    }
    assertThat(service.counter("outputs.registered")).isLessThanOrEqualTo(8);
    assertThat(reducer.counter("bytes.direct")).isGreaterThanOrEqualTo(29 * 4L * OUTPUT_BYTES);
  }

  @Test
  void anOutputGoesWithItsFileAndAnApplicationWithItsLast() throws IOException {
    Service service = serviceFor(100);
    Owner owner = ownerBeside(service);
    List<Output> own = List.of(output.copy(), output.copy());
    own.forEach(each -> owner.commit(0, nextMapId++, each));
    owner.end();
    read(world.addReducer(), 0);

    Files.delete(own.get(0).paths().data());
    service.sweep();
    assertThat(service.pinnedBytes()).isEqualTo(OUTPUT_BYTES);

    Files.delete(own.get(1).paths().data());
    service.sweep();
    assertThat(service.running.applications()).isZero();
    assertThat(service.devices.get(0).mappings).isEmpty();
    assertThat(World.filesHeldIn(world.directory)).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSilentServiceHoldsUpOnlyTheFirstReadersOfALiveOwner(boolean hasFallback) {
    world.limits.pinnedBytes = 0;
    world.limits.hasFallback = hasFallback;
    Service service = serviceFor(100);
    write(ownerBeside(service), 0, 4);
    service.devices.forEach(device -> device.unplugged = true);
    Reducer reducer = world.addReducer();

    assertThat(read(reducer, 0).gotEverything()).isTrue();
    Task next = read(reducer, 0);
    assertThat(next.gotEverything()).isTrue();
    assertThat(next.tookNanos()).isLessThan(SETTLING.toNanos());
    assertThat(reducer.counter("bytes.service")).isZero();
  }

  @Test
  void aNewServiceServesWhatLiveOwnersTellItAndNotWhatEndedOnesWrote() {
    world.limits.pinnedBytes = 0;
    Service service = serviceFor(100);
    write(ownerBeside(service), 0, 4).end();
    write(ownerBeside(service), 1, 4);
    Reducer reducer = world.addReducer();
    read(reducer, 1);
    service.stop();
    service.start();
    world.clock.advance(world.limits.retryAfter);

    assertThat(read(reducer, 0).causes()).containsExactly(Counter.FALLBACKS_OWNER_ENDED);
    // The first finds the old service gone, and the second has the new record fetched.
    for (int task = 0; task < 2; task++) {
      assertThat(read(reducer, 1).gotEverything()).isTrue();
    }
    long before = reducer.counter("bytes.service");
    assertThat(read(reducer, 1).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.service") - before).isEqualTo(4L * OUTPUT_BYTES);
  }

  @Test
  void oneUserCannotUseUpTheApplicationsOrTheHeap() throws IOException {
    HostService service = serviceFor(0).running;
    Owner files = world.addOwner();
    List<ServedExecutor> joined = new ArrayList<>();
    assertThatIOException()
        .isThrownBy(
            () -> {
              while (true) {
                joined.add(service.join(1, "app" + joined.size(), FileAccess.ANY, files, 0));
              }
            })
        .withMessageContaining("User 1 has its part of 16 applications");
    for (int map = 0; map < 2000; map++) {
      files.migrateIn(0, map, output);
      joined.get(0).tell(new Notice.Output(0, map, Notice.Hold.REGISTERED, true, false));
    }
    assertThat(joined).hasSize(8);
    assertThat(service.outputs()).isEqualTo(1024);

    joined.add(service.join(2, "app0", FileAccess.ANY, files, 0));
    joined.get(8).tell(new Notice.Output(0, 0, Notice.Hold.REGISTERED, true, false));
    assertThat(service.outputs()).isEqualTo(1025);
    assertThat(joined.get(8).service().token()).isNotEqualTo(joined.get(0).service().token());
    joined.forEach(ServedExecutor::close);
  }

  @Test
  void filesThatNobodyDeletesKeepNoPinsAndNoPlace() {
    Service service = serviceFor(100);
    for (int i = 0; i < 8; i++) {
      write(world.addOwner().beside(service, 1, "app" + i), i, 1).end();
    }
    service.sweep();
    assertThat(service.pinnedBytes()).isEqualTo(8L * OUTPUT_BYTES);

    world.clock.advance(Duration.ofMinutes(10));
    for (int i = 0; i < 8; i++) {
      service.sweep();
    }
    assertThat(service.counter("regions")).isZero();
    assertThat(service.running.applications()).isEqualTo(6);
    Reducer reducer = world.addReducer();
    assertThat(read(reducer, 7).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.direct")).isEqualTo(OUTPUT_BYTES);
  }

  @Test
  void anOutputBeyondTheBudgetKeepsNoOtherFromIt() {
    world.limits.pinnedBytes = 0;
    Service service = serviceFor(4);
    Owner owner = ownerBeside(service);
    service.stop();
    owner.commit(0, nextMapId++, Output.even(world.directory, 2, 4, 2 * OUTPUT_BYTES));
    write(owner, 0, 4);
    service.start();
    world.clock.advance(SETTLING);

    assertThat(service.pinnedBytes()).isEqualTo(4L * OUTPUT_BYTES);
  }

  @Test
  void aServiceThatFallsSilentInMidReadIsWaitedForOnce() {
    world.limits.pinnedBytes = 0;
    world.limits.hasFallback = false;
    world.limits.readAheadBytes = 1;
    Service service = serviceFor(1000);
    write(ownerBeside(service), 0, 200);
    Reducer reducer = world.addReducer();
    Task task = reducer.readAll(0);
    world.clock.runUntil(() -> task.delivered > 0, Duration.ofMinutes(1));
    service.devices.forEach(device -> device.unplugged = true);

    assertThat(world.finish(task).gotEverything()).isTrue();
    assertThat(reducer.counter("bytes.staged")).isGreaterThan(reducer.counter("bytes.service"));
    assertThat(task.tookNanos())
        .isLessThan(Limits.READ_TIMEOUT.plus(Limits.CONNECT_TIMEOUT).toNanos());
  }

  private Service serviceFor(int outputs) {
    return world.addService((long) outputs * OUTPUT_BYTES);
  }

  private Owner ownerBeside(Service service) {
    return world.addOwner().beside(service, 1, "application");
  }

  private Owner write(Owner owner, int shuffleId, int outputs) {
    for (int i = 0; i < outputs; i++) {
      owner.commit(
          shuffleId,
          nextMapId++,
          shuffleId == 0 ? output : copies.computeIfAbsent(shuffleId, id -> output.copy()));
    }
    world.clock.advance(SETTLING);
    return owner;
  }

  private Task read(Reducer reducer, int shuffleId) {
    return world.finish(reducer.readAll(shuffleId));
  }

  /** By the kernel's list of mappings. Each shuffle's outputs share a file of their own. */
  private long pinnedOutputs(int shuffleId) {
    String file = (shuffleId == 0 ? output : copies.get(shuffleId)).paths().data().toString();
    try (Stream<String> mappings = Files.lines(Path.of("/proc/self/maps"))) {
      return mappings.filter(line -> line.endsWith(file)).count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
