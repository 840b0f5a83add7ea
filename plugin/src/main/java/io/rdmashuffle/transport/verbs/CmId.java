package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.impl.NatCmaIdPrivate;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An rdma_cm id, for its channel's thread. Once it is closed, no call reaches the stale handle. */
final class CmId implements AutoCloseable {
  private final NatCmaIdPrivate id;
  private final Runnable forget;
  private EventChannel.@Nullable Owner owner;

  CmId(NatCmaIdPrivate id, Runnable forget) {
    this.id = id;
    this.forget = forget;
  }

  void setOwner(EventChannel.Owner owner) {
    this.owner = owner;
  }

  void tellOwner(Consumer<EventChannel.Owner> call) {
    if (owner != null) {
      call.accept(owner);
    }
  }

  NatCmaIdPrivate disni() {
    return id;
  }

  long handle() {
    if (!id.isOpen()) {
      throw new IllegalStateException("The rdma_cm id is destroyed");
    }
    return id.getObjId();
  }

  void bind(InetAddress ip, int port) throws NativeCallException {
    NativeHelpers.bindAddress(handle(), ip.getAddress(), port);
  }

  /** A negative class leaves the device's own. */
  void setTrafficClass(int trafficClass) throws NativeCallException {
    if (trafficClass >= 0) {
      NativeHelpers.setTrafficClass(handle(), trafficClass);
    }
  }

  long context() {
    return NativeHelpers.contextOf(handle());
  }

  /** The device's port, or 0 before the id is bound. */
  int devicePort() {
    return NativeHelpers.devicePortOf(handle());
  }

  boolean isOnPort(int port) {
    return id.isOpen() && devicePort() == port;
  }

  InetSocketAddress localAddress() throws IOException {
    return address(false);
  }

  InetSocketAddress peerAddress() throws IOException {
    return address(true);
  }

  private InetSocketAddress address(boolean peer) throws IOException {
    return new InetSocketAddress(
        InetAddress.getByAddress(NativeHelpers.ipOf(handle(), peer)),
        NativeHelpers.portOf(handle(), peer));
  }

  /** Its queue pair must be gone. Closing twice is harmless. */
  @Override
  public void close() {
    if (id.isOpen()) {
      owner = null;
      forget.run();
      NativeResources.release(id, each -> RdmaCm.open().destroyCmId(each));
    }
  }
}
