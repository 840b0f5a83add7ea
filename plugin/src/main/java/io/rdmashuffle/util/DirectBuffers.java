package io.rdmashuffle.util;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;

/** Native memory that counts against {@code -XX:MaxDirectMemorySize}, as Netty's does in Spark. */
public final class DirectBuffers {
  private static final Log LOG = Log.of(DirectBuffers.class);

  private DirectBuffers() {}

  /** Near the limit this waits for the garbage collector, so keep it off the serial executor. */
  public static ByteBuffer allocate(int length) throws IOException {
    try {
      return ByteBuffer.allocateDirect(length);
    } catch (OutOfMemoryError e) {
      throw new IOException(e.getMessage() + ". Raise -XX:MaxDirectMemorySize.", e);
    }
  }

  /** Frees a direct buffer or a mapping now. The garbage collector might never get to it. */
  public static void free(ByteBuffer direct) {
    try {
      Cleaner.INVOKE.invoke(Cleaner.UNSAFE, direct);
    } catch (ReflectiveOperationException | LinkageError e) {
      LOG.warn("free", "Native memory is left to the garbage collector: " + e);
    }
  }

  /** Java 17 has no supported way to free a buffer. */
  private static final class Cleaner {
    static final Object UNSAFE;
    static final Method INVOKE;

    static {
      try {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        UNSAFE = instance.get(null);
        INVOKE = type.getMethod("invokeCleaner", ByteBuffer.class);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("sun.misc.Unsafe has no invokeCleaner", e);
      }
    }
  }
}
