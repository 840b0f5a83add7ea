package io.rdmashuffle.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Jazzer's target for the frame decoder: it says the same however a stream is cut. */
public final class FrameFuzzer implements FrameDecoder.Sink {
  private final StringBuilder heard = new StringBuilder();
  private int payloadLeft;

  private FrameFuzzer() {}

  public static void fuzzerTestOneInput(byte[] input) {
    assertThat(decode(input, 1 + input.length % 7)).isEqualTo(decode(input, input.length));
  }

  private static String decode(byte[] input, int cut) {
    FrameFuzzer sink = new FrameFuzzer();
    FrameDecoder decoder = new FrameDecoder(sink);
    try {
      for (int at = 0; at < input.length; at += cut) {
        decoder.feed(ByteBuffer.wrap(input, at, Math.min(cut, input.length - at)));
      }
    } catch (ProtocolException e) {
      sink.heard.append(e.getMessage());
    }
    return sink.heard.toString();
  }

  @Override
  public void onRead(ByteBuffer ranges, int count, int bytes) {
    assertThat(count).isBetween(1, Frames.MAX_RANGES);
    assertThat(bytes).isBetween(count, Frames.MAX_PAYLOAD_BYTES);
    frame("read " + Arrays.toString(ranges.array()), 0);
  }

  @Override
  public void onWrite(int key, long address, int length) {
    frame("write " + key + " " + address, length);
  }

  @Override
  public void onMessage(ByteBuffer message) {
    frame("message " + Arrays.toString(message.array()), 0);
  }

  @Override
  public void onData(int length) {
    frame("data", length);
  }

  @Override
  public void onPayload(ByteBuffer source, int index, int length) {
    assertThat(length).isBetween(1, payloadLeft);
    payloadLeft -= length;
    for (int i = 0; i < length; i++) {
      heard.append((char) source.get(index + i));
    }
  }

  @Override
  public void onStatus(Frames.Status status) {
    frame(status.name(), 0);
  }

  private void frame(String description, int payloadBytes) {
    assertThat(payloadLeft).isZero();
    assertThat(payloadBytes).isBetween(0, Frames.MAX_PAYLOAD_BYTES);
    payloadLeft = payloadBytes;
    heard.append(description).append(payloadBytes);
  }
}
