package io.rdmashuffle.fetch;

import io.rdmashuffle.fetch.BufferPool.Buffer;
import io.rdmashuffle.protocol.EndpointRecord.Serving;
import io.rdmashuffle.protocol.Message;
import io.rdmashuffle.protocol.Message.Range;
import io.rdmashuffle.protocol.Messages;
import io.rdmashuffle.protocol.ProtocolException;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Completion;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.ConnectionHandler;
import io.rdmashuffle.transport.Rails;
import io.rdmashuffle.transport.ReadChain;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** The rails to a peer, from connecting until the last one breaks: READs, and staging requests. */
final class Session implements ConnectionHandler {
  private static final long BUSY_PAUSE_NANOS = 50_000_000;

  /** The owner answered, and will not serve this request. */
  static final class Refusal extends IOException {
    Refusal() {
      super("the owner could not stage the blocks; its log says why");
    }
  }

  private static final class Request {
    final CompletableFuture<Message> answer = new CompletableFuture<>();
    final Message question;
    @Nullable Connection sentOn;
    @Nullable Connection answeredOn;

    Request(Message question) {
      this.question = question;
    }
  }

  private final Context context;
  private final Serving record;
  private final Map<Long, Request> requests = new LinkedHashMap<>();
  private @Nullable Rails rails;
  private long lastRequestId;

  private Session(Context context, Serving record) {
    this.context = context;
    this.record = record;
  }

  static CompletableFuture<Session> open(Context context, Serving record, List<Address> addresses) {
    Session session = new Session(context, record);
    CompletableFuture<Rails> connected =
        context
            .endpoint()
            .connectRails(addresses, record.token(), session, context.options().connectTimeout());
    return context
        .serial()
        .adopt(connected)
        .thenApply(
            made -> {
              session.rails = made;
              return session;
            });
  }

  Serving record() {
    return record;
  }

  Rails rails() {
    return Objects.requireNonNull(rails);
  }

  /** When this completes, with either outcome, no device touches the chain's buffers. */
  CompletableFuture<Completion> read(ReadChain chain) {
    return read(chain, rails()::read);
  }

  private CompletableFuture<Completion> read(
      ReadChain chain, BiFunction<ReadChain, Duration, CompletableFuture<Completion>> post) {
    context.stats().add(FetchStats.Event.READS, chain.size());
    long start = context.nanoTime();
    return context
        .serial()
        .adopt(post.apply(chain, context.options().readTimeout()))
        .thenApply(
            done -> {
              context.stats().addLatency(context.nanoTime() - start);
              return done;
            });
  }

  CompletableFuture<Completion> read(RemoteRegion from, long offset, int length, Buffer into) {
    return read(new ReadChain().add(from, offset, into.region(), into.offset(), length));
  }

  /** Has the owner stage these ranges, whose lengths add up to the buffer's, and READs them. */
  CompletableFuture<Completion> readStaged(int shuffleId, List<Range> ranges, Buffer into) {
    Request request = new Request(new Message.Stage(++lastRequestId, shuffleId, ranges));
    return ask(request, Message.Staged.class)
        .thenCompose(
            staged -> readWindow(Objects.requireNonNull(request.answeredOn), staged, into));
  }

  /** A lease ends with its connection. On another rail its dead key would break that one too. */
  private CompletableFuture<Completion> readWindow(
      Connection holder, Message.Staged staged, Buffer into) {
    int length = into.bytes().capacity();
    CompletableFuture<Completion> read =
        staged.window().length() < length
            ? CompletableFuture.failedFuture(new Refusal())
            : read(
                new ReadChain().add(staged.window(), 0, into.region(), into.offset(), length),
                holder::read);
    return read.whenComplete((done, thrown) -> release(holder, staged));
  }

  /** Sends a request, again while the owner is busy, and waits for an answer of this type. */
  <T extends Message> CompletableFuture<T> ask(LongFunction<Message> question, Class<T> type) {
    return ask(new Request(question.apply(++lastRequestId)), type);
  }

  private <T extends Message> CompletableFuture<T> ask(Request request, Class<T> type) {
    requests.put(request.question.id(), request);
    send(request);
    return context
        .within(context.options().readTimeout(), "A staging request", request.answer)
        .whenComplete((message, thrown) -> requests.remove(request.question.id()))
        .thenCompose(
            message ->
                type.isInstance(message)
                    ? CompletableFuture.completedFuture(type.cast(message))
                    : CompletableFuture.failedFuture(new Refusal()));
  }

  /** Nothing waits for this: if it is lost, the lease expires. */
  private void release(Connection holder, Message.Staged staged) {
    Message release = new Message.Release(staged.leaseId());
    holder.send(Messages.encode(release), context.options().readTimeout());
  }

  private void send(Request request) {
    if (request.answer.isDone()) {
      return;
    }
    context
        .serial()
        .adopt(rails().send(Messages.encode(request.question), context.options().readTimeout()))
        .whenComplete(
            (sent, thrown) -> {
              if (thrown != null) {
                request.answer.completeExceptionally(thrown);
              } else if (sent.connection().isOpen()) {
                request.sentOn = sent.connection();
              } else {
                // Its close may have been handled already, and then nothing would end the wait.
                request.answer.completeExceptionally(unanswered(sent.connection(), null));
              }
            });
  }

  @Override
  public void onOpen(Connection connection) {
    context.connections().incrementAndGet();
  }

  @Override
  public void onMessage(Connection connection, ByteBuffer bytes) {
    context.serial().execute(() -> answered(connection, bytes));
  }

  private void answered(Connection connection, ByteBuffer bytes) {
    try {
      Message message = Messages.decode(bytes);
      Request request = requests.get(message.id());
      if (request != null && message instanceof Message.Refused refused && refused.busy()) {
        context.pause(BUSY_PAUSE_NANOS).thenRun(() -> send(request));
      } else if (request != null) {
        request.answeredOn = connection;
        request.answer.complete(message);
      } else if (message instanceof Message.Staged late) {
        release(connection, late);
      }
    } catch (ProtocolException e) {
      String why = String.valueOf(e.getMessage());
      failRequestsOn(connection, new TransportException(Reason.PROTOCOL, why, connection, e));
      connection.close();
    }
  }

  @Override
  public void onClose(Connection connection, TransportException cause) {
    context.connections().decrementAndGet();
    context.serial().execute(() -> failRequestsOn(connection, unanswered(connection, cause)));
  }

  /** A request does not break its connection, so it is as innocent as a flushed READ. */
  private static TransportException unanswered(Connection closed, @Nullable Throwable cause) {
    return new TransportException(Reason.FLUSHED, "closed before the answer", closed, cause);
  }

  private void failRequestsOn(Connection connection, TransportException cause) {
    for (Request request : List.copyOf(requests.values())) {
      if (request.sentOn == connection) {
        request.answer.completeExceptionally(cause);
      }
    }
  }
}
