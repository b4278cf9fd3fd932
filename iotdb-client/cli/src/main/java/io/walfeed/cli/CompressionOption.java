package io.walfeed.cli;

import io.walfeed.client.Source;
import picocli.CommandLine.Option;

/** The option of the commands that read the feed. */
final class CompressionOption {
  @Option(
      names = "--compress",
      description = "Have the DataNodes compress the changes. It pays on a slow network.")
  private boolean compress;

  Source applyTo(Source source) {
    return source.withCompression(compress);
  }
}
