package io.rdmashuffle.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmashuffle.testing.Child;
import io.rdmashuffle.testing.Guest;
import io.rdmashuffle.testing.Project;
import io.rdmashuffle.testing.RequiresRdma;
import io.rdmashuffle.testing.Tags;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@RequiresRdma
class NativeFaultTest {
  private static String run(String... scenarios) {
    List<String> command = new ArrayList<>();
    command.add("env");
    command.add("LD_PRELOAD=" + Project.path("native-helpers/target/libfaults.so"));
    command.addAll(List.of(Child.javaCommand(List.of(), Faults.class, scenarios)));
    try (Child child = Guest.here().start(command.toArray(String[]::new))) {
      return child.withDeadline(Duration.ofMinutes(8)).awaitSuccess();
    }
  }

  @Test
  @Tag(Tags.FULL)
  void failingEachSetUpCallLeaksNothing() {
    Stream<String> failed =
        run("set-up").lines().filter(l -> l.startsWith("failed ")).map(l -> l.substring(7));
    assertThat(failed.distinct())
        .containsExactlyInAnyOrder(
            ("eventfd ibv_get_device_list ibv_open_device ibv_query_device ibv_alloc_pd"
                    + " ibv_create_comp_channel ibv_create_cq ibv_reg_mr_iova2 ibv_modify_qp"
                    + " ibv_post_recv rdma_create_event_channel rdma_create_id rdma_set_option"
                    + " rdma_bind_addr rdma_listen rdma_resolve_addr rdma_resolve_route"
                    + " rdma_create_qp rdma_connect rdma_accept")
                .split(" "));
  }

  @Test
  void memoryStaysWithADeviceThatWillNotLetGo() {
    assertThat(run("post", "destroy", "deregister"))
        .contains("passed post", "passed destroy", "passed deregister");
  }
}
