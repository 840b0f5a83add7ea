package io.rdmashuffle.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.transport.spi.Handshake;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A blocking socket on which a test speaks the wire format by hand. */
final class RawPeer implements AutoCloseable {
  private static final int PATIENCE_MILLIS = 60_000;

  final Socket socket;
  private final DataInputStream in;

  RawPeer(Socket socket) throws IOException {
    this.socket = socket;
    socket.setSoTimeout(PATIENCE_MILLIS);
    in = new DataInputStream(socket.getInputStream());
  }

  /** With a small window, so that the listener soon finds the socket full. */
  static RawPeer connect(Address listener) throws IOException {
    Socket socket = new Socket();
    socket.setReceiveBufferSize(64 << 10);
    socket.connect(new InetSocketAddress(listener.host(), listener.port()), PATIENCE_MILLIS);
    return new RawPeer(socket);
  }

  static RawPeer connect(Address listener, Token token) throws IOException {
    RawPeer peer = connect(listener);
    peer.write(Handshake.hello(token));
    Handshake.keyIndexOf(peer.read(Handshake.REPLY_BYTES), listener);
    return peer;
  }

  /** Takes the next connection and its hello, and sends this reply. */
  static RawPeer accept(ServerSocket listener, byte[] reply) throws IOException {
    listener.setSoTimeout(PATIENCE_MILLIS);
    RawPeer peer = new RawPeer(listener.accept());
    peer.read(Handshake.HELLO_BYTES);
    peer.write(reply);
    return peer;
  }

  static byte[] header(byte type, int value) {
    return Frames.start(type, value, 0).array();
  }

  /** A READ or WRITE frame with one range. */
  static byte[] request(byte type, int key, long address, int length) {
    return Frames.putRange(Frames.start(type, 1, Frames.RANGE_BYTES), key, address, length).array();
  }

  static byte[] request(byte type, RemoteRegion whole) {
    return request(type, whole.rkey(0), whole.address(), (int) whole.length());
  }

  void write(byte[]... parts) throws IOException {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    Arrays.stream(parts).forEach(all::writeBytes);
    all.writeTo(socket.getOutputStream());
  }

  ByteBuffer read(int length) throws IOException {
    byte[] bytes = new byte[length];
    in.readFully(bytes);
    return ByteBuffer.wrap(bytes);
  }

  void expectHeader(byte type, int value) throws IOException {
    assertThat(read(Frames.HEADER_BYTES).array()).isEqualTo(header(type, value));
  }

  void expectEnd() throws IOException {
    assertThat(in.read()).isEqualTo(-1);
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
