package io.walfeed.endpoint.official;

/** The dialects of IoTDB's own consumers. */
public enum ConsumerDialect {
  /** 1.3. As {@link #LEGACY}, but a tablet's columns have no category. */
  TREE_ONLY("1.3"),
  /** 2.0.1-beta. */
  LEGACY("2.0.1-beta"),
  /** 2.0.3 and later: a message names the database of its tablets. */
  CURRENT("2.0.3 or later");

  private final String releases;

  ConsumerDialect(String releases) {
    this.releases = releases;
  }

  /** For an error that tells the user which client to use. */
  public String releases() {
    return releases;
  }
}
