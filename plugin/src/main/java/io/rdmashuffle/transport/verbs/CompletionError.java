package io.rdmashuffle.transport.verbs;

import com.ibm.disni.verbs.IbvWC.IbvWcStatus;
import io.rdmashuffle.transport.TransportException.Reason;

/** What a failed completion means to the caller. */
record CompletionError(Reason reason, String message) {
  static CompletionError of(IbvWcStatus status, boolean receive, boolean outgoing) {
    // Soft-RoCE reports a receive buffer that is too short with the second of these.
    if (receive
        && (status == IbvWcStatus.IBV_WC_LOC_LEN_ERR
            || status == IbvWcStatus.IBV_WC_LOC_QP_OP_ERR)) {
      return new CompletionError(Reason.PROTOCOL, "the peer sent an oversized message");
    }
    return switch (status) {
      case IBV_WC_REM_ACCESS_ERR ->
          new CompletionError(
              Reason.REMOTE_ACCESS,
              "the peer refused the key, the range or the access; its region may be closed");
      case IBV_WC_RETRY_EXC_ERR, IBV_WC_RNR_RETRY_EXC_ERR, IBV_WC_RESP_TIMEOUT_ERR ->
          new CompletionError(
              Reason.UNREACHABLE,
              "the peer does not answer; check its host, the link and the MTU on the way");
      case IBV_WC_REM_INV_REQ_ERR, IBV_WC_BAD_RESP_ERR ->
          new CompletionError(Reason.PROTOCOL, "the two devices disagree about a request");
      case IBV_WC_REM_OP_ERR, IBV_WC_REM_ABORT_ERR ->
          new CompletionError(Reason.DISCONNECTED, "the peer's device could not do the work");
      // An accepted queue pair breaks whenever it refuses a stale key, which is routine.
      case IBV_WC_WR_FLUSH_ERR ->
          new CompletionError(
              outgoing ? Reason.LOCAL : Reason.DISCONNECTED,
              "the queue pair is in the error state");
      default -> new CompletionError(Reason.LOCAL, "the device failed; see the kernel log (dmesg)");
    };
  }
}
