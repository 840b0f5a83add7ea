package io.rdmashuffle.nativehelpers;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * The calls that DiSNI lacks. Call {@link NativeLibrary#load} first.
 *
 * <p>Every {@code long} handle is a raw pointer, the same that DiSNI's {@code getObjId()} gives.
 * Nothing is checked: a stale handle crashes the JVM, so each has exactly one owner in Java.
 */
public final class NativeHelpers {
  private NativeHelpers() {}

  static native void bindDisni(Class<?> dispatcher);

  /** A list for {@link #openDevice}, to be freed. */
  public static native long listDevices() throws NativeCallException;

  public static native void freeDeviceList(long list);

  /** A context of the caller's own, or 0 at the list's end, beyond which no index may lie. */
  public static native long openDevice(long list, int index) throws NativeCallException;

  public static native void closeDevice(long context);

  /** Lets the kernel finish removing a device whose context, from {@link #contextOf}, is unused. */
  public static native void abandonContext(long context) throws NativeCallException;

  public static native String deviceName(long context);

  /**
   * Ports, max_qp_wr, max_cqe, max_mr, max_qp_init_rd_atom, max_qp_rd_atom, the transport type, the
   * vendor's id, and whether it has a node GUID (0 or 1).
   */
  public static native int[] queryDevice(long context) throws NativeCallException;

  /** Whether the port is active (0 or 1), its MTU, whether it is Ethernet, and max_msg_sz. */
  public static native int[] queryPort(long context, int port) throws NativeCallException;

  public static native int completionVectors(long context);

  /** Makes the descriptor non-blocking and returns it, as do the other {@code …Fd} calls. */
  public static native int asyncEventFd(long context) throws NativeCallException;

  /**
   * Takes and acknowledges one asynchronous event.
   *
   * @param elementOut receives the completion queue's handle or the port number
   * @return an {@code ibv_event_type}, or -1 if none is waiting
   */
  public static native int nextAsyncEvent(long context, long[] elementOut)
      throws NativeCallException;

  /**
   * Registers memory that work requests address from {@code iova} up.
   *
   * @param iova must have the same offset in its page as {@code address}
   * @param keysOut receives the lkey and the rkey
   */
  public static native long registerMemory(
      long pd, long address, long length, long iova, int access, int[] keysOut)
      throws NativeCallException;

  /**
   * Keeps these pages in memory, and off the kernel's lists for reclaim, until they are unmapped.
   */
  public static native void lockPages(long address, long length) throws NativeCallException;

  /** Whether the device claims to serve READs of regions that are not pinned. */
  public static native boolean pagesOnDemand(long context);

  /** Maps whole pages, read-only and shared. Returns false if the address is taken. */
  public static native boolean mapFileAt(
      FileDescriptor file, long offset, long length, long address) throws NativeCallException;

  /**
   * Enters a mapping's cached pages in the page tables, so that a device takes no fault on them.
   */
  public static native void populateCached(long address, long length);

  public static native void unmap(long address, long length);

  /** Sets how long a sender waits after "receiver not ready", in InfiniBand's encoding. */
  public static native void setMinRnrTimer(long qp, int code) throws NativeCallException;

  /** Puts a queue pair in the error state, which flushes its work requests. */
  public static native void moveToError(long qp) throws NativeCallException;

  /** max_rd_atomic, max_dest_rd_atomic, min_rnr_timer, traffic class, path MTU and timeout. */
  public static native int[] queryQp(long qp) throws NativeCallException;

  /** Destroys an id's queue pair after DiSNI failed to, since DiSNI tries only once. */
  public static native int destroyQpAgain(long id) throws NativeCallException;

  /** The vendor_err of one of the completions that the queue's last poll gave. */
  public static native int vendorError(long cq, int index);

  /** Posts a signalled WRITE with no segment. */
  public static native void postEmptyWrite(long qp, long wrId) throws NativeCallException;

  /** This process's RLIMIT_MEMLOCK in bytes, or {@link Long#MAX_VALUE} if it has none. */
  public static native long memlockLimit();

  /** The address of a direct buffer's first byte. */
  public static native long addressOf(ByteBuffer buffer);

  /** Unlike DiSNI's, this id is not entered in a map that never forgets it. */
  public static native long createId(long eventChannel) throws NativeCallException;

  public static native void bindAddress(long id, byte[] ip, int port) throws NativeCallException;

  public static native void resolveAddress(
      long id, byte[] sourceIp, byte[] peerIp, int port, int timeoutMillis)
      throws NativeCallException;

  /** The context of the device that an id is bound to, or 0. It lives while any such id does. */
  public static native long contextOf(long id);

  public static native int devicePortOf(long id);

  public static native int portOf(long id, boolean peer);

  public static native byte[] ipOf(long id, boolean peer);

  public static native void setTrafficClass(long id, int trafficClass) throws NativeCallException;

  /** Sets it to 4.096 µs times two to this power. It needs Linux 5.1. */
  public static native void setAckTimeout(long id, int exponent) throws NativeCallException;

  /** Connects a queue pair that issues READs and answers none. */
  public static native void connect(long id, byte[] privateData, int initiatorDepth)
      throws NativeCallException;

  /** Accepts a queue pair that answers READs and issues none. */
  public static native void accept(long id, byte[] privateData, int responderResources)
      throws NativeCallException;

  public static native void reject(long id, byte[] privateData) throws NativeCallException;

  public static native int eventChannelFd(long eventChannel) throws NativeCallException;

  static native boolean nextCmEvent(long eventChannel, ByteBuffer out) throws NativeCallException;

  public static native int completionChannelFd(long channel) throws NativeCallException;

  /** A descriptor that {@link #wake} makes readable, from any thread. */
  public static native int createWakeup() throws NativeCallException;

  public static native void wake(int fd);

  public static native void clearWakeup(int fd);

  public static native void closeWakeup(int fd);

  /** Waits for any of up to eight descriptors. Bit i of the result is set if the i-th is ready. */
  public static native int awaitReadable(int[] fds, int timeoutMillis) throws NativeCallException;

  /** The id of the user whose process connected this Unix socket. */
  public static native int peerUser(SocketChannel socket) throws NativeCallException;

  /**
   * Opens a regular file for reading, if this user owns it and may read it, and never waits.
   *
   * @return a descriptor for {@link #closeFile}, or the errno negated: EPERM for any other file
   */
  public static native int openOwned(String path, int user);

  public static native void closeFile(int fd);
}
