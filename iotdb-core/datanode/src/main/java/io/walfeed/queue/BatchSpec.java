package io.walfeed.queue;

import io.walfeed.protocol.Feature;
import java.util.Set;

/**
 * How a member wants its batches.
 *
 * @param maxBytes bounds a batch of more than one row
 * @param features what Walfeed's client can decode beyond the first release's changes
 * @param categories whether a tablet marks each column as a tag or a field; a consumer of 1.3
 *     cannot read that
 */
public record BatchSpec(Format format, int maxBytes, Set<Feature> features, boolean categories) {
  public BatchSpec(Format format, int maxBytes, Set<Feature> features) {
    this(format, maxBytes, features, true);
  }

  public BatchSpec(Format format, int maxBytes) {
    this(format, maxBytes, Set.of());
  }

  /** The two kinds of consumer. */
  public enum Format {
    /** IoTDB's consumers share a queue, and acknowledge each batch by its id. */
    TABLETS,
    /** Walfeed's client has a queue to itself, and commits positions. */
    CHANGES
  }

  /** Whether a batch made to this spec can be sent to a member that wants the other. */
  boolean satisfies(BatchSpec wanted) {
    return format == wanted.format
        && maxBytes <= wanted.maxBytes
        && categories == wanted.categories
        && features.equals(wanted.features);
  }
}
