package io.walfeed.filter;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A parsed {@code column-filter}, {@code tag-filter} or {@code value-filter}. It is immutable. */
public final class Expression {
  /** In a value filter, the name of the row's timestamp. */
  public static final String TIME = "time";

  /** What the names of an expression stand for. */
  public enum Subject {
    COLUMNS,
    TAGS,
    TABLE_VALUES,
    TREE_VALUES;

    /** Whether there are other types than text, and an order. */
    public boolean hasValues() {
      return this == TABLE_VALUES || this == TREE_VALUES;
    }
  }

  private final Subject subject;
  private final Condition condition;
  private final List<String> names;

  /**
   * Parses an expression.
   *
   * @throws IllegalArgumentException with the place, in a message that can follow the attribute's
   *     name
   */
  public Expression(String text, Subject subject) {
    ExpressionParser parser = new ExpressionParser(text, subject);
    this.subject = subject;
    condition = parser.parse();
    names = parser.names();
  }

  public Subject subject() {
    return subject;
  }

  /** The columns that it tests, without quotes. In the table model they are in lower case. */
  public List<String> names() {
    return names;
  }

  /** Those of the candidates for which it is true. Bit i stands for row {@code first + i}. */
  public long select(RowCells cells, int first, long candidates) {
    return condition.select(cells, first, candidates);
  }

  public boolean passes(RowCells cells, int row) {
    return select(cells, row, 1) != 0;
  }

  /** Whether it is true of these texts. A name that is not among them is null. */
  boolean passes(Map<String, ? extends @Nullable String> texts) {
    return passes(new TextCells(texts, true), 0);
  }

  /** Whether it can be true of these texts, whatever the names that are not among them are. */
  boolean mayPass(Map<String, ? extends @Nullable String> texts) {
    return passes(new TextCells(texts, false), 0);
  }

  private final class TextCells implements RowCells {
    private final Map<String, ? extends @Nullable String> texts;
    private final boolean complete;

    TextCells(Map<String, ? extends @Nullable String> texts, boolean complete) {
      this.texts = texts;
      this.complete = complete;
    }

    @Override
    public boolean isKnown(int slot) {
      return complete || texts.containsKey(names.get(slot));
    }

    @Override
    public @Nullable DataType type(int slot) {
      return texts.get(names.get(slot)) == null ? null : DataType.STRING;
    }

    @Override
    public boolean isNull(int slot, int row) {
      return false;
    }

    @Override
    public byte[] bytes(int slot) {
      byte[] text = String.valueOf(texts.get(names.get(slot))).getBytes(UTF_8);
      return ByteBuffer.allocate(Integer.BYTES + text.length).putInt(text.length).put(text).array();
    }

    @Override
    public int at(int slot, int row) {
      return 0;
    }
  }
}
