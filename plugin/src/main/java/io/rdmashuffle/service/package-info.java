/**
 * The host service's applications: their admission, their shares and their end. It starts no
 * thread.
 */
@NullMarked
package io.rdmashuffle.service;

import org.jspecify.annotations.NullMarked;
