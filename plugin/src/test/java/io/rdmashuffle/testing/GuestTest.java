package io.rdmashuffle.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What other tests rely on in a guest. */
class GuestTest {
  @Test
  @RequiresRdma
  void rdmaMovesThePacketCounterOverBothAddressFamilies() {
    Guest guest = Guest.here();
    for (InetAddress address : new InetAddress[] {guest.address(), guest.ipv6().get(0)}) {
      long before = guest.packetsReceived();
      ping(guest, address);
      assertThat(guest.packetsReceived()).isGreaterThan(before);
    }
  }

  @Test
  @RequiresRdma
  void temporaryAndShuffleFilesAreOnExt4(@TempDir Path temporary) throws IOException {
    Guest.here();
    assertThat(Files.getFileStore(temporary).type()).isEqualTo("ext4");
    assertThat(Files.getFileStore(Path.of(System.getenv("SPARK_LOCAL_DIRS"))).type())
        .isEqualTo("ext4");
  }

  @Test
  @RequiresRdma
  void anOrdinaryUserGetsTheGivenMemlockLimit() {
    String output = Guest.here().run("as-user", "65536", "sh", "-c", "ulimit -l; id -u");
    assertThat(output).isEqualTo("64\n" + System.getenv("RDMA_BED_USER"));
  }

  @Test
  @RequiresRdma
  void aControlGroupLimitsMemory() {
    Guest guest = Guest.here();
    String group = "/sys/fs/cgroup/guest-test";
    guest.shell("mkdir %1$s; echo 16M >%1$s/memory.max".formatted(group));
    String hog = "echo $$ >%s/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=64M count=1";
    try (Child child = guest.start("sh", "-c", hog.formatted(group))) {
      assertThat(child.awaitExit()).isEqualTo(128 + 9);
    } finally {
      guest.run("rmdir", group);
    }
  }

  @Test
  @TwoHosts
  void eachLinkReachesThePeersOwnDevice() {
    Guest peer = Guest.peer();
    for (int link = 0; link < peer.links().size(); link++) {
      String device = peer.devices().get(link);
      long before = peer.packetsReceived(device);
      ping(peer, peer.ipv4().get(link));
      assertThat(peer.packetsReceived(device)).isGreaterThan(before);
    }
  }

  @Test
  @TwoHosts
  void hostNamesResolveToALinkWithoutRdma() throws IOException {
    for (Guest guest : new Guest[] {Guest.here(), Guest.peer()}) {
      assertThat(guest.run("hostname")).isEqualTo(guest.hostName());
      InetAddress named = InetAddress.getByName(guest.hostName());
      assertThat(named).isNotIn(guest.ipv4());
      assertThat(named.isLoopbackAddress()).isFalse();
    }
  }

  @Test
  @TwoHosts
  void startsAndSignalsProcessesOnThePeer() {
    Guest peer = Guest.peer();
    try (Child child = peer.startJava(ChildTest.Echo.class, "a b", "$c")) {
      assertThat(child.awaitLine("pid")).isEqualTo(Long.toString(child.pid()));
      assertThat(child.awaitLine("arguments")).isEqualTo("a b|$c");
      assertThat(child.awaitExit()).isZero();
    }
    try (Child child = peer.start("sleep", "600")) {
      child.signal("TERM");
      assertThat(child.awaitExit()).isEqualTo(128 + 15);
    }
    Child stopped = peer.start("sleep", "600");
    try (stopped) {
      stopped.signal("STOP");
    }
    peer.shell("while [ -d /proc/" + stopped.pid() + " ]; do sleep 0.1; done");
  }

  @Test
  @TwoHosts
  void linksCanBeImpairedAndFiltered() {
    String output =
        Guest.here()
            .shell(
                """
                tc qdisc add dev link1 root netem loss 2% delay 1ms
                tc qdisc show dev link1
                tc qdisc del dev link1 root
                nft 'add table inet test; add chain inet test in { type filter hook input priority 0; }'
                nft add rule inet test in udp dport 4791 drop
                nft list ruleset
                nft delete table inet test
                """);
    assertThat(output).contains("netem", "loss 2%", "udp dport 4791 drop");
  }

  private static void ping(Guest server, InetAddress address) {
    String host = address.getHostAddress();
    try (Child listener = server.start("rping", "-s", "-C", "1", "-a", host)) {
      server.shell("until rdma resource show cm_id | grep -q 'LISTEN.*rping'; do sleep 0.1; done");
      assertThat(Guest.here().run("rping", "-c", "-C", "1", "-V", "-v", "-a", host))
          .contains("rdma-ping-0");
    }
  }
}
