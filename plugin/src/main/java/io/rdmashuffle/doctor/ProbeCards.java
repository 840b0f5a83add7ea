package io.rdmashuffle.doctor;

import io.rdmashuffle.transport.Address;
import io.rdmashuffle.transport.Kind;
import io.rdmashuffle.transport.RemoteRegion;
import io.rdmashuffle.transport.Token;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/** A probe's card as words, since Spark's all-gather carries strings. They hold the token. */
final class ProbeCards {
  private ProbeCards() {}

  static String write(Probe.Card card) {
    ByteBuffer fixed = ByteBuffer.allocate(256).put(card.token().toBytes()).putLong(card.seed());
    card.source().writeTo(fixed);
    card.scratch().writeTo(fixed);
    List<String> words = new ArrayList<>();
    words.add(Base64.getEncoder().encodeToString(Arrays.copyOf(fixed.array(), fixed.position())));
    for (Address rail : card.addresses()) {
      words.addAll(List.of(rail.kind().name(), rail.host(), String.valueOf(rail.port())));
    }
    return String.join(" ", words);
  }

  static Probe.Card read(String text) {
    String[] words = text.split(" ", -1);
    List<Address> rails = new ArrayList<>();
    for (int at = 1; at < words.length; at += 3) {
      rails.add(
          new Address(Kind.valueOf(words[at]), words[at + 1], Integer.parseInt(words[at + 2])));
    }
    ByteBuffer fixed = ByteBuffer.wrap(Base64.getDecoder().decode(words[0]));
    byte[] token = new byte[Token.BYTES];
    fixed.get(token);
    return new Probe.Card(
        rails,
        Token.of(token),
        fixed.getLong(),
        RemoteRegion.readFrom(fixed),
        RemoteRegion.readFrom(fixed));
  }
}
