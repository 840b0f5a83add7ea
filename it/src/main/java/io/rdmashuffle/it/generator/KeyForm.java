package io.rdmashuffle.it.generator;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** What a key is made into while it is combined. Each form can be turned back. */
enum KeyForm {
  LONG,
  STRING,
  TUPLE,
  COLLIDING,
  NULL_FOR_THREE;

  /** A class and not a record, since older Kryo cannot write records. */
  static final class Colliding implements Serializable {
    long key;

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Colliding that && that.key == key;
    }

    @Override
    public int hashCode() {
      return (int) (key / 3 % 4096);
    }
  }

  @Nullable Object of(long key) {
    return switch (this) {
      case LONG -> key;
      case STRING -> Long.toString(key);
      case TUPLE -> new Tuple2<>(key, "part");
      case NULL_FOR_THREE -> key == 3 ? null : key;
      case COLLIDING -> {
        Colliding colliding = new Colliding();
        colliding.key = key;
        yield colliding;
      }
    };
  }

  long keyOf(@Nullable Object form) {
    if (form == null) {
      return 3;
    }
    return switch (this) {
      case LONG, NULL_FOR_THREE -> (Long) form;
      case STRING -> Long.parseLong((String) form);
      case TUPLE -> (Long) ((Tuple2<?, ?>) form)._1();
      case COLLIDING -> ((Colliding) form).key;
    };
  }
}
