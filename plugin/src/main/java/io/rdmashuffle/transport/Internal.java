package io.rdmashuffle.transport;

import java.lang.annotation.Documented;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** Public only so that the project's other packages can reach it. It may change in any release. */
@Documented
@Retention(RetentionPolicy.CLASS)
public @interface Internal {}
