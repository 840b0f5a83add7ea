package io.rdmashuffle.fetch.locate;

import io.rdmashuffle.block.PeerId;

/** One owner's part of a shuffle. */
record ShuffleKey(PeerId peer, int shuffleId) {}
