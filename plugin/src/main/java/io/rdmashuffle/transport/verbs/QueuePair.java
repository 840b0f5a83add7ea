package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.SVCPostRecv;
import com.ibm.disni.verbs.impl.NatIbvQP;
import io.rdmashuffle.nativehelpers.NativeCallException;
import io.rdmashuffle.nativehelpers.NativeHelpers;
import io.rdmashuffle.transport.TransportException;
import io.rdmashuffle.transport.TransportException.Reason;
import io.rdmashuffle.util.Log;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** A queue pair with its message buffers and posted receives. For the device's thread. */
final class QueuePair {
  private static final Log LOG = Log.of(QueuePair.class);

  /** 0.64 ms. rdma_cm leaves 0, which makes a sender wait 655 ms for a receive. */
  private static final int MIN_RNR_TIMER = 12;

  private final NativeResources resources = new NativeResources();
  private final SVCPostRecv[] receives = new SVCPostRecv[MessageBuffers.RECEIVES];
  private final CmId id;
  final int serial;
  final MessageBuffers buffers;
  private final IbvQP qp;
  final int qpNum;
  final SendQueue sendQueue;
  private boolean destroyed;

  /**
   * Makes one on the setup thread, with callbacks as {@link SetupThread#run} has them. The id stays
   * the caller's, to be closed after a failure, or after {@link #destroy} has succeeded.
   */
  static void make(
      OpenDevice device,
      CmId id,
      ProtectionDomains.Domain domain,
      Consumer<QueuePair> onMade,
      Consumer<Throwable> onFailure)
      throws TransportException {
    CompletionSlots slots = device.completions.receiveSlots;
    if (slots.free() < MessageBuffers.RECEIVES) {
      throw new TransportException(
          Reason.BUSY,
          device.name() + " has as many connections as its completion queue can serve.");
    }
    int serial = device.completions.nextSerial();
    device.setup.run(
        () -> new QueuePair(device, id, domain, serial),
        onMade,
        failure -> {
          slots.give(MessageBuffers.RECEIVES);
          onFailure.accept(failure);
        });
    slots.take(MessageBuffers.RECEIVES);
  }

  /** On the setup thread, so it changes nothing of the completion queue's. */
  private QueuePair(OpenDevice device, CmId id, ProtectionDomains.Domain domain, int serial)
      throws IOException {
    boolean outgoing = domain == device.domains.outgoing;
    this.id = id;
    this.serial = serial;
    CompletionQueue completions = device.completions;
    int depth = QueueMemory.sendDepth(outgoing, device.queueDepth());
    try {
      // Their region keeps the domain alive for the queue pair, which it outlives.
      buffers = resources.add(new MessageBuffers(domain, outgoing), MessageBuffers::close);
      qp = RdmaCm.open().createQP(id.disni(), domain.pd, attributes(completions, depth));
    } catch (IOException | RuntimeException | Error e) {
      resources.close();
      throw e;
    }
    qpNum = qp.getQp_num();
    sendQueue =
        resources.add(new SendQueue(qp, serial, depth, completions.sendSlots), SendQueue::close);
    resources.add(completions.receiveSlots, slots -> slots.retire(receives.length));
  }

  private static IbvQPInitAttr attributes(CompletionQueue completions, int depth) {
    IbvQPInitAttr attributes = new IbvQPInitAttr();
    attributes.setQp_type(IbvQP.IBV_QPT_RC);
    attributes.setSend_cq(completions.disni());
    attributes.setRecv_cq(completions.disni());
    attributes.cap().setMax_send_wr(depth);
    attributes.cap().setMax_recv_wr(MessageBuffers.RECEIVES);
    return attributes;
  }

  /** Call once, before connecting or accepting. */
  void postReceives() throws IOException {
    for (int buffer = 0; buffer < receives.length; buffer++) {
      IbvSge sge = new IbvSge();
      sge.setAddr(buffers.receiveAddress(buffer));
      sge.setLength(MessageBuffers.BUFFER_BYTES);
      sge.setLkey(buffers.lkey());
      IbvRecvWR request = new IbvRecvWR();
      request.setWr_id(WorkRequestId.ofReceive(serial, buffer));
      request.setSg_list(SendQueue.listOf(sge));
      request.setNum_sge(1);
      receives[buffer] = resources.add(qp.postRecv(List.of(request), null), SVCPostRecv::free);
      receives[buffer].execute();
    }
  }

  void repostReceive(int buffer) throws IOException {
    receives[buffer].execute();
  }

  /** Call once it is ready to send. A device that refuses only makes bursts of messages slower. */
  void shortenRnrTimer() {
    try {
      NativeHelpers.setMinRnrTimer(handle(), MIN_RNR_TIMER);
    } catch (NativeCallException e) {
      LOG.warn("rnr", "Bursts of messages may be slow: " + e.getMessage());
    }
  }

  /** Call once it is connected. Both ends use the same. */
  int pathMtuBytes() throws NativeCallException {
    return NativeHelpers.queryQp(handle())[4];
  }

  long handle() {
    if (!qp.isOpen()) {
      throw new IllegalStateException("The queue pair is destroyed");
    }
    return ((NatIbvQP) qp).getObjId();
  }

  /**
   * Tells the peer, and frees everything. Returns false if the device refused: it may then still
   * write to memory, so nothing is freed, and the caller tries again later.
   */
  boolean destroy() {
    if (!destroyed && NativeResources.release(id, this::destroyOn)) {
      destroyed = true;
      resources.close();
    }
    return destroyed;
  }

  private void destroyOn(CmId owner) throws IOException {
    if (qp.isOpen()) {
      RdmaCm.open().disconnect(owner.disni());
      RdmaCm.open().destroyQP(owner.disni());
    } else {
      NativeHelpers.destroyQpAgain(owner.handle());
    }
  }
}
