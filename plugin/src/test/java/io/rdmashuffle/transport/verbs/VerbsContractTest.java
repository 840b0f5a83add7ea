package io.rdmashuffle.transport.verbs;

import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Connection;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.Provider;
import io.rdmashuffle.transport.TransportContract;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.transport.TransportOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;

@RequiresRdma
class VerbsContractTest extends TransportContract {
  private static InetAddress ipv4;

  @BeforeAll
  static void findAddress() throws IOException {
    ipv4 = DeviceInventory.take().choose(List.of("0.0.0.0/0")).get(0).ip();
  }

  @Override
  protected Provider provider() {
    return new VerbsProvider();
  }

  @Override
  protected Kind kind() {
    return Kind.VERBS;
  }

  @Override
  protected InetAddress ipv4() {
    return ipv4;
  }

  @Override
  protected InetAddress ipv6() {
    return Guest.here().ipv6().get(0);
  }

  @Override
  protected TransportOptions optionsOn(InetAddress address) {
    return TransportOptions.defaults().withDevices(List.of(address.getHostAddress()));
  }

  /** The Soft-RoCE of Linux 6.1 reports no refusal once a part of the answer has arrived. */
  @Override
  protected Reason[] reasonsForAnInterruptedRead() {
    return System.getProperty("os.version").startsWith("6.1.")
        ? new Reason[] {Reason.REMOTE_ACCESS, Reason.DISCONNECTED}
        : super.reasonsForAnInterruptedRead();
  }

  @Override
  protected void sendBadMessage(Address listener, BadMessage message) throws Exception {
    int framedBytes = Connection.MAX_MESSAGE_BYTES + (message == BadMessage.OVERSIZED ? 1 : 0);
    int sentBytes = message == BadMessage.OVERSIZED ? framedBytes : 10;
    RawPeer.sendMisframed(
        connect(open(options()), listener), framedBytes, MessageBuffers.PREFIX_BYTES + sentBytes);
  }

  @Override
  protected byte[] replyToHello(Address listener, byte[] hello) throws Exception {
    try (RawPeer peer = new RawPeer(listener, hello)) {
      return peer.privateDataOf(CmEvent.Type.REJECTED).array();
    }
  }
}
