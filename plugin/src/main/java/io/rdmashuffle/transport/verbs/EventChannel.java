package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaEventChannel;
import com.ibm.disni.verbs.impl.NatCmaIdPrivate;
import com.ibm.disni.verbs.impl.NatRdmaEventChannel;
import io.rdmashuffle.nativehelpers.CmEvent;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An rdma_cm event channel, which hands each event to the owner of its id. For one thread. */
final class EventChannel implements AutoCloseable {
  private static final Log LOG = Log.of(EventChannel.class);

  /** So that a storm of connects does not hold up completions. */
  private static final int MAX_EVENTS_AT_ONCE = 16;

  /** A listener, an attempt or a connection. */
  interface Owner {
    void onCmEvent(CmEvent event);

    /** Looks at its deadlines. */
    void tick(long nowNanos);

    /** Ends it, and destroys its id. */
    void abort(Reason reason, String message);
  }

  private final RdmaEventChannel channel;
  private final long handle;
  private final CmEvent event = new CmEvent();
  private final Map<Long, CmId> ids = new HashMap<>();

  EventChannel() throws IOException {
    channel = RdmaCm.open().createEventChannel();
    handle = ((NatRdmaEventChannel) channel).getObjId();
  }

  int fd() throws IOException {
    return NativeHelpers.eventChannelFd(handle);
  }

  CmId createId() throws IOException {
    return adopt(NativeHelpers.createId(handle));
  }

  /** Takes over the id that came with a connect request. */
  CmId adopt(long idHandle) throws IOException {
    CmId id = new CmId(new NatCmaIdPrivate(idHandle, channel, null), () -> ids.remove(idHandle));
    ids.put(idHandle, id);
    return id;
  }

  /** A copy, so that an owner may destroy its id meanwhile. */
  List<CmId> ids() {
    return List.copyOf(ids.values());
  }

  /** Lets every owner look at its deadlines. */
  void tick() {
    long nowNanos = System.nanoTime();
    for (CmId id : ids()) {
      LOG.guard(() -> id.tellOwner(owner -> owner.tick(nowNanos)));
    }
  }

  /** Delivers waiting events. Returns false as soon as one says that the device is going away. */
  boolean dispatch() throws IOException {
    for (int i = 0; i < MAX_EVENTS_AT_ONCE && event.takeFrom(handle); i++) {
      if (event.type() == CmEvent.Type.DEVICE_REMOVAL) {
        return false;
      }
      CmId id =
          ids.get(event.type() == CmEvent.Type.CONNECT_REQUEST ? event.listenId() : event.id());
      if (id != null) {
        LOG.guard(() -> id.tellOwner(owner -> owner.onCmEvent(event)));
      }
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    RdmaCm.open().destroyEventChannel(channel);
  }
}
