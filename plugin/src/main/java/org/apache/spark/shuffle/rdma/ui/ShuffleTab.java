package org.apache.spark.shuffle.rdma.ui;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.commons.lang3.reflect.ConstructorUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.rdma.monitor.figures.ApplicationFigures;
import org.apache.spark.shuffle.rdma.monitor.figures.StageFigures;
import org.apache.spark.status.StageDataWrapper;
import org.apache.spark.ui.JettyUtils;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.ui.SparkUITab;
import org.apache.spark.ui.UIUtils;
import scala.Function0;
import scala.Function1;
import scala.Option;
import scala.xml.Unparsed;

/**
 * Puts the tab and its JSON into the UI of any supported Spark. Requests, handlers and JSON values
 * have other classes in each line of Spark, so it names none of them and calls by reflection.
 */
public final class ShuffleTab extends SparkUITab {
  private static final String TITLE = "RDMA Shuffle";

  /** After SQL's and streaming's tabs. */
  private static final int PLACE = 100;

  private interface Responder {
    String answer(Object request) throws ReflectiveOperationException;
  }

  private final SparkUI ui;
  private final SparkConf application;
  private final Supplier<ApplicationFigures> figures;

  /** Spark's frame around a page, whose parameters differ between versions. */
  private final Method frame =
      Arrays.stream(UIUtils.class.getMethods())
          .filter(method -> method.getName().equals("headerSparkPage"))
          .findFirst()
          .orElseThrow();

  private ShuffleTab(SparkUI ui, SparkConf application, Supplier<ApplicationFigures> figures) {
    super(ui, "rdma");
    this.ui = ui;
    this.application = application;
    this.figures = figures;
  }

  /** The figures are asked for on each request, on the server's threads. */
  public static ShuffleTab attach(
      SparkUI ui, SparkConf application, Supplier<ApplicationFigures> figures)
      throws ReflectiveOperationException {
    ShuffleTab tab = new ShuffleTab(ui, application, figures);
    tab.serve("/rdma", "text/html", tab::page);
    tab.serve("/rdma/json", "application/json", request -> TabJson.of(application, figures.get()));
    ui.attachTab(tab);
    return tab;
  }

  /** For a running driver. */
  public void serveMetrics() throws ReflectiveOperationException {
    serve(
        "/rdma/metrics",
        "text/plain;version=0.0.4",
        request -> MetricsPage.of(application, figures.get()));
  }

  @Override
  public String name() {
    return TITLE;
  }

  @Override
  public int displayOrder() {
    return PLACE;
  }

  /** The UI puts its filters and its access control before this handler, as before its own. */
  private void serve(String path, String contentType, Responder responder)
      throws ReflectiveOperationException {
    Function1<Object, String> answer =
        request -> {
          try {
            return responder.answer(request);
          } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("This Spark cannot show the RDMA Shuffle tab", e);
          }
        };
    Function1<String, String> asItIs = text -> text;
    Object servlet =
        ConstructorUtils.invokeConstructor(
            JettyUtils.ServletParams.class, answer, contentType, asItIs);
    Object handler =
        MethodUtils.invokeStaticMethod(
            JettyUtils.class, "createServletHandler", path, servlet, ui.conf(), basePath());
    MethodUtils.invokeMethod(ui, "attachHandler", handler);
  }

  private String page(Object request) throws ReflectiveOperationException {
    Object base =
        MethodUtils.invokeStaticMethod(UIUtils.class, "prependBaseUri", request, basePath(), "");
    PageRequest asked =
        new PageRequest(
            base.toString(),
            parameter(request, "sort"),
            parameter(request, "order").equals("asc"),
            NumberUtils.toInt(parameter(request, "page"), 1),
            this::hasStagePage);
    Unparsed markup = new Unparsed(TabPage.of(application, figures.get(), asked).toString());
    Function0<Object> content = () -> markup;
    Class<?>[] types = frame.getParameterTypes();
    Object[] arguments = Arrays.copyOf(new Object[] {request, TITLE, content, this}, types.length);
    for (int index = 4; index < types.length; index++) {
      arguments[index] = types[index] == boolean.class ? false : Option.empty();
    }
    return "<!DOCTYPE html>" + frame.invoke(null, arguments);
  }

  private static String parameter(Object request, String name) throws ReflectiveOperationException {
    return Objects.toString(MethodUtils.invokeMethod(request, "getParameter", name), "");
  }

  private boolean hasStagePage(StageFigures stage) {
    try {
      ui.store().store().read(StageDataWrapper.class, new int[] {stage.id(), stage.attempt()});
      return true;
    } catch (NoSuchElementException dropped) {
      return false;
    } catch (Exception e) {
      throw new IllegalStateException("Spark's store of stages cannot be read", e);
    }
  }
}
