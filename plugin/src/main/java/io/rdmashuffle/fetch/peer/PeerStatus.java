package io.rdmashuffle.fetch.peer;

import io.rdmashuffle.block.PeerId;
import java.util.List;

/**
 * How things stand with a peer.
 *
 * @param transport empty unless it is connected
 * @param problem why its blocks take the fallback, or empty
 */
public record PeerStatus(PeerId id, String transport, List<Integer> qpNums, String problem) {}
