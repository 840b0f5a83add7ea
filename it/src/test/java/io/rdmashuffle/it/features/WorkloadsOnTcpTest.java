package io.rdmashuffle.it.features;

import java.util.List;

class WorkloadsOnTcpTest extends WorkloadContract {
  WorkloadsOnTcpTest() {
    super("tcp", List.of(3));
  }
}
