package io.rdmashuffle.doctor;

import io.rdmashuffle.doctor.Diagnosis.Member;
import io.rdmashuffle.doctor.Diagnosis.Pair;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.TransportOptions;
import io.rdmashuffle.transport.tcp.TcpProvider;
import io.rdmashuffle.transport.verbs.VerbsProvider;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.shuffle.rdma.settings.ComponentOptions;
import org.apache.spark.shuffle.rdma.settings.Settings;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** The barrier task. A rank whose host is unfit still meets every barrier, so the others go on. */
final class BarrierRank extends AbstractFunction1<Iterator<Integer>, Iterator<Member>>
    implements Serializable {
  private static final String VERBS_REMEDY =
      "Check that switches and firewalls pass RDMA between them (RoCE v2 is UDP port 4791), that"
          + " their MTUs agree, and that spark.shuffle.rdma.devices names a network that they share.";
  private static final String TCP_REMEDY =
      "Check firewalls and spark.shuffle.rdma.tcp.advertisedAddress.";

  private final Broadcast<Arguments> broadcast;

  BarrierRank(Broadcast<Arguments> broadcast) {
    this.broadcast = broadcast;
  }

  /**
   * In each round every rank tests the one that is so many places ahead, and so has one visitor. If
   * the rounds are too few for all pairs, the distances are spread around the ring.
   */
  static int[] distances(int ranks, int maxRounds) {
    int rounds = Math.min(ranks - 1, maxRounds);
    return IntStream.range(0, rounds)
        .map(r -> 1 + (int) ((long) r * (ranks - 1) / rounds))
        .toArray();
  }

  @Override
  public Iterator<Member> apply(Iterator<Integer> unused) {
    SparkEnv env = SparkEnv.get();
    String host = env.blockManager().blockManagerId().host();
    List<String> directories =
        Arrays.stream(env.blockManager().diskBlockManager().localDirs())
            .map(File::getPath)
            .toList();
    Arguments arguments =
        broadcast.value().withDefaults(Settings.DEVICES.in(env.conf()), directories);
    boolean verbs = Settings.TRANSPORTS.in(env.conf()).contains(Kind.VERBS);
    List<Finding> findings = new ArrayList<>(verbs ? HostDoctor.examine(arguments) : List.of());
    findings.add(
        ServiceCheck.of(
            arguments, Settings.SERVICE_SOCKET.in(env.conf()), verbs ? Kind.VERBS : Kind.TCP));
    TransportOptions options =
        ComponentOptions.transport(env.conf(), host).withDevices(arguments.devices());
    try (Probe probe = open(options, verbs, arguments, findings)) {
      List<Pair> pairs = rounds(env.executorId(), probe, arguments.rounds());
      return Option.apply(new Member(env.executorId(), host, findings, pairs)).iterator();
    }
  }

  private static @Nullable Probe open(
      TransportOptions options, boolean verbs, Arguments arguments, List<Finding> findings) {
    if (findings.stream().anyMatch(found -> found.failed() && !found.check().equals("file"))) {
      return null;
    }
    try {
      return Probe.open(
          options, verbs ? new VerbsProvider() : new TcpProvider(), arguments.timeout());
    } catch (IOException e) {
      findings.add(Finding.fail("connection", String.valueOf(e.getMessage())));
      return null;
    }
  }

  private static List<Pair> rounds(String id, @Nullable Probe probe, int maxRounds) {
    BarrierTaskContext context = BarrierTaskContext.get();
    String[] gathered =
        context.allGather(id + " " + (probe == null ? "" : ProbeCards.write(probe.card)));
    List<Pair> pairs = new ArrayList<>();
    for (int distance : distances(gathered.length, maxRounds)) {
      String[] peer = gathered[(context.partitionId() + distance) % gathered.length].split(" ", 2);
      if (probe == null || peer[1].isEmpty()) {
        String unfit = probe == null ? id : peer[0];
        pairs.add(Pair.failed(id, peer[0], "Mend executor " + unfit + "'s host first."));
      } else {
        pairs.add(test(id, probe, peer[0], ProbeCards.read(peer[1])));
      }
      // After the last round too: no probe closes while it has a visitor.
      context.barrier();
    }
    return pairs;
  }

  static Pair test(String id, Probe probe, String peerId, Probe.Card peer) {
    List<Probe.Speed> speeds = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    for (Address rail : peer.addresses()) {
      try {
        speeds.add(probe.test(peer, rail));
      } catch (IOException e) {
        problems.add(rail + ": " + String.valueOf(e.getMessage()).replaceFirst("\\.?$", "."));
      }
    }
    if (!problems.isEmpty()) {
      problems.add(peer.addresses().get(0).kind() == Kind.VERBS ? VERBS_REMEDY : TCP_REMEDY);
    }
    String problem = String.join(" ", problems);
    if (speeds.isEmpty()) {
      return Pair.failed(id, peerId, problem);
    }
    return new Pair(
        id,
        peerId,
        problems.isEmpty() ? Finding.Status.OK : Finding.Status.WARN,
        speeds.stream().mapToDouble(Probe.Speed::megabytesPerSecond).min().orElseThrow(),
        speeds.stream().mapToDouble(Probe.Speed::latencyMicros).max().orElseThrow(),
        problem);
  }
}
