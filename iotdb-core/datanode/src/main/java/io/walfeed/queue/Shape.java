package io.walfeed.queue;

/**
 * How a member wants its batches.
 *
 * @param maxBytes bounds a batch of more than one row
 */
public record Shape(Format format, int maxBytes) {
  /** The two kinds of consumer. */
  public enum Format {
    /** IoTDB's consumers share a queue, and acknowledge each batch by its id. */
    TABLETS,
    /** Our client has a queue to itself, and commits positions. */
    CHANGES
  }

  /** Whether a batch made in this shape will do for a member that wants the other. */
  boolean suits(Shape wanted) {
    return format == wanted.format && maxBytes <= wanted.maxBytes;
  }
}
