package io.rdmashuffle.service.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rdmashuffle.counters.Counter;
import io.rdmashuffle.counters.Counters;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.protocol.NoticeFormat;
import io.rdmashuffle.protocol.Samples;
import io.rdmashuffle.testing.Poll;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An executor's side of the socket, against a service that the test plays. */
class ServiceLinkTest implements ServiceLink.Owner {
  private static final Notice.Hello HELLO = new Notice.Hello("app", List.of("/tmp"), 64, "");

  private final Scheduler timer = Scheduler.onOwnThread();
  private final Counters counters = new Counters();
  private final List<Boolean> namedAService = new CopyOnWriteArrayList<>();
  private Path socket;
  private ServerSocketChannel service;
  private ServiceLink link;

  @BeforeEach
  void listen(@TempDir Path directory) throws IOException {
    socket = directory.resolve("s");
    service = bind();
    link = new ServiceLink(socket, HELLO, this, timer, counters);
  }

  @AfterEach
  void stop() throws IOException {
    link.close();
    timer.close();
    service.close();
  }

  @Test
  void aServiceOfAnotherVersionIsToldNothingAndItsSuccessorEverything() throws IOException {
    link.committed(3, 7, false, true);
    link.start();
    try (SocketChannel executor = answer(ofAnotherVersion())) {
      assertThat(next(executor)).as("the executor has hung up").isNull();
    }
    assertThat(namedAService).isEmpty();

    service.close();
    Files.delete(socket);
    service = bind();
    try (SocketChannel executor = answer(welcome())) {
      assertThat(next(executor))
          .isEqualTo(new Notice.Output(3, 7, Notice.Hold.NO_ROOM, true, false));
      assertThat(namedAService).containsExactly(true);
    }
    Poll.until("reducers are told that it has gone", () -> namedAService.contains(false));
  }

  @Test
  void theRemedyForAnotherVersionIsNamed() throws IOException {
    try (ServiceConnection connection = new ServiceConnection(timer, Duration.ofMinutes(1))) {
      FutureTask<Serving> greeting = new FutureTask<>(() -> connection.greet(socket, HELLO));
      new Thread(greeting).start();
      answer(ofAnotherVersion()).close();
      assertThatThrownBy(greeting::get).hasMessageContaining("Run it from the same jar");
    }
  }

  @Test
  void noTaskWaitsForAServiceThatHasStoppedReading() throws IOException {
    int outputs = 200_000;
    link.start();
    try (SocketChannel executor = answer(welcome())) {
      Poll.until("it has been welcomed", () -> !namedAService.isEmpty());
      for (int map = 0; map < outputs; map++) {
        link.committed(0, map, true, false);
      }
      assertThat(next(executor)).isInstanceOf(Notice.Output.class);
      assertThat(namedAService).as("it has not given up meanwhile").containsExactly(true);

      link.close();
      assertThat(counters.get(Counter.OUTPUTS_TOLD)).as("the socket was full").isLessThan(outputs);
    }
  }

  private ServerSocketChannel bind() throws IOException {
    return ServerSocketChannel.open(StandardProtocolFamily.UNIX)
        .bind(UnixDomainSocketAddress.of(socket));
  }

  private SocketChannel answer(byte[] notice) throws IOException {
    SocketChannel executor = service.accept();
    assertThat(next(executor)).isEqualTo(HELLO);
    executor.write(ByteBuffer.wrap(notice));
    return executor;
  }

  private static Notice next(SocketChannel executor) throws IOException {
    return NoticeFormat.read(Channels.newInputStream(executor));
  }

  private static byte[] welcome() throws IOException {
    return NoticeFormat.encode(new Notice.Welcome(new Samples(0).serving()));
  }

  private static byte[] ofAnotherVersion() throws IOException {
    byte[] notice = welcome();
    notice[Integer.BYTES]++;
    return notice;
  }

  @Override
  public void name(Serving record) {
    namedAService.add(record != null);
  }

  @Override
  public boolean isConfined() {
    return false;
  }
}
