package org.apache.spark.shuffle.rdma.monitor;

import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils;
import org.apache.spark.ui.WebUIPage;
import scala.Function0;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.xml.Node;
import scala.xml.Unparsed;

/** Puts {@link TabContent} into the UI of any supported Spark. */
final class ShuffleTab extends SparkUITab {
  private static final String TITLE = "RDMA Shuffle";

  private final ExecutorReports board;

  /** Spark's frame around a page, whose parameters differ between versions. */
  private final Method frame =
      Arrays.stream(UIUtils.class.getMethods())
          .filter(method -> method.getName().equals("headerSparkPage"))
          .findFirst()
          .orElseThrow();

  private ShuffleTab(SparkUI ui, ExecutorReports board) {
    super(ui, "rdma");
    this.board = board;
  }

  static void attach(SparkUI ui, ExecutorReports board) {
    ShuffleTab tab = new ShuffleTab(ui, board);
    tab.attachPage(new Page(tab));
    ui.attachTab(tab);
  }

  @Override
  public String name() {
    return TITLE;
  }

  @SuppressWarnings("unchecked")
  private Seq<Node> render(Object request) {
    Function0<Object> content = () -> new Unparsed(TabContent.html(board.totals(), board.rows()));
    Class<?>[] types = frame.getParameterTypes();
    Object[] arguments = Arrays.copyOf(new Object[] {request, TITLE, content, this}, types.length);
    for (int index = 4; index < types.length; index++) {
      arguments[index] = types[index] == boolean.class ? false : Option.empty();
    }
    try {
      return (Seq<Node>) frame.invoke(null, arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("This Spark cannot show the RDMA Shuffle tab", e);
    }
  }

  /** The narrow return type serves Scala 2.13, and its bridge method serves 2.12. */
  private static final class Page extends WebUIPage {
    private final ShuffleTab tab;

    Page(ShuffleTab tab) {
      super("");
      this.tab = tab;
    }

    @Override
    public Seq<Node> render(javax.servlet.http.HttpServletRequest request) {
      return tab.render(request);
    }

    /** Overrides from Spark 4.0. */
    @SuppressWarnings({"UnusedMethod", "EffectivelyPrivate"})
    public Seq<Node> render(jakarta.servlet.http.HttpServletRequest request) {
      return tab.render(request);
    }
  }
}
