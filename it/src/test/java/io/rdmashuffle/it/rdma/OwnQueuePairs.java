package io.rdmashuffle.it.rdma;

import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Fails this process's queue pairs behind the plugin's back, as a device would. It asks the kernel,
 * which checks each handle, so it needs none of the plugin's objects and cannot use a freed one.
 */
final class OwnQueuePairs {
  // From rdma/ib_user_verbs.h: an ib_uverbs_cmd_hdr, and then an ib_uverbs_modify_qp.
  private static final int MODIFY_QP = 26;
  private static final int COMMAND_BYTES = 8 + 112;
  private static final int HANDLE_AT = 8 + 64;
  private static final int MASK_AT = 8 + 68;
  private static final int STATE_AT = 8 + 96;
  private static final int MASK_STATE = 1;
  private static final byte STATE_ERROR = 6;

  /** The kernel gives out the lowest free handle, and the soak has far fewer objects. */
  private static final int HANDLES = 512;

  private OwnQueuePairs() {}

  /** Puts every queue pair in the error state, and returns how many there were. */
  static int breakAll() throws ReflectiveOperationException {
    int broken = 0;
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      if (Holdings.targetOf(descriptor).startsWith("/dev/infiniband/uverbs")) {
        FileOutputStream device = borrow(Integer.parseInt(descriptor.getName()));
        for (int handle = 0; handle < HANDLES; handle++) {
          broken += moveToError(device, handle) ? 1 : 0;
        }
      }
    }
    return broken;
  }

  private static boolean moveToError(FileOutputStream device, int handle) {
    ByteBuffer command = ByteBuffer.allocate(COMMAND_BYTES).order(ByteOrder.nativeOrder());
    command.putInt(MODIFY_QP).putShort((short) (COMMAND_BYTES / Integer.BYTES));
    command.putInt(HANDLE_AT, handle).putInt(MASK_AT, MASK_STATE).put(STATE_AT, STATE_ERROR);
    try {
      device.write(command.array());
      return true;
    } catch (IOException notAQueuePair) {
      return false;
    }
  }

  /** Must not be closed: the descriptor is the plugin's. */
  private static FileOutputStream borrow(int number) throws ReflectiveOperationException {
    FileDescriptor descriptor = new FileDescriptor();
    Field field = FileDescriptor.class.getDeclaredField("fd");
    field.setAccessible(true);
    field.setInt(descriptor, number);
    return new FileOutputStream(descriptor);
  }
}
