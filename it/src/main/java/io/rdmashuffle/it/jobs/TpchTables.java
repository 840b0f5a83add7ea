package io.rdmashuffle.it.jobs;

import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.Serializable;
import java.math.BigDecimal;
import java.sql.Date;
import java.time.LocalDate;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * The TPC-H tables, generated on the executors, with money and quantities as decimals.
 *
 * @param textMebibytes the size of the text that comments are cut from. The specification's 300
 *     takes every JVM seconds to build, or minutes in an emulated guest. Only comments depend on
 *     it.
 */
record TpchTables(double scale, int maps, int textMebibytes) implements TpchSource, Serializable {
  private static final Map<Integer, TextPool> TEXT_POOLS = new ConcurrentHashMap<>();

  static List<String> names() {
    return TpchTable.getTables().stream().map(TpchTable::getTableName).toList();
  }

  @Override
  public boolean needsCaching() {
    return true;
  }

  @Override
  public Dataset<Row> table(SparkSession spark, String name) {
    StructType schema = new StructType();
    for (TpchColumn<?> column : TpchTable.getTable(name).getColumns()) {
      schema = schema.add(column.getColumnName(), typeOf(column), false);
    }
    int parts = name.equals("nation") || name.equals("region") ? 1 : maps;
    return spark.createDataFrame(
        Seeded.ids(spark, parts, parts)
            .flatMap(part -> rows(TpchTable.getTable(name), part.intValue() + 1)),
        schema);
  }

  private <E extends TpchEntity> Iterator<Row> rows(TpchTable<E> table, int part) {
    @SuppressWarnings("unchecked")
    Iterable<E> entities = (Iterable<E>) generator(table.getTableName(), part);
    List<TpchColumn<E>> columns = table.getColumns();
    return StreamSupport.stream(entities.spliterator(), false)
        .map(entity -> RowFactory.create(columns.stream().map(c -> value(c, entity)).toArray()))
        .iterator();
  }

  private Iterable<? extends TpchEntity> generator(String table, int part) {
    Distributions words = Distributions.getDefaultDistributions();
    TextPool text = TEXT_POOLS.computeIfAbsent(textMebibytes, n -> new TextPool(n << 20, words));
    return switch (table) {
      case "customer" -> new CustomerGenerator(scale, part, maps, words, text);
      case "lineitem" -> new LineItemGenerator(scale, part, maps, words, text);
      case "nation" -> new NationGenerator(words, text);
      case "orders" -> new OrderGenerator(scale, part, maps, words, text);
      case "part" -> new PartGenerator(scale, part, maps, words, text);
      case "partsupp" -> new PartSupplierGenerator(scale, part, maps, text);
      case "region" -> new RegionGenerator(words, text);
      case "supplier" -> new SupplierGenerator(scale, part, maps, words, text);
      default -> throw new IllegalArgumentException("TPC-H has no table " + table);
    };
  }

  private static DataType typeOf(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> DataTypes.LongType;
      case INTEGER -> DataTypes.IntegerType;
      case DATE -> DataTypes.DateType;
      case DOUBLE -> DataTypes.createDecimalType(12, 2);
      case VARCHAR -> DataTypes.StringType;
    };
  }

  private static <E extends TpchEntity> Object value(TpchColumn<E> column, E entity) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> column.getIdentifier(entity);
      case INTEGER -> column.getInteger(entity);
      case DATE -> Date.valueOf(LocalDate.ofEpochDay(column.getDate(entity)));
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(entity) * 100), 2);
      case VARCHAR -> column.getString(entity);
    };
  }
}
