package io.walfeed.replay.support;

import io.walfeed.client.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The values of {@code ReplayOptions}, which checks and documents them, and alone changes them. */
public final class ReplayConfig {
  public final Source source;
  public final String topic;
  public String name;
  public String schema = "public";
  public boolean narrow;
  public boolean rejects;
  public boolean latest;
  public boolean copyExisting;
  public boolean allowErase;
  public boolean untilCaughtUp;
  public final List<String> maps = new ArrayList<>();
  public final List<String> renames = new ArrayList<>();
  public boolean lowerCase;
  public boolean keepDeleted;
  public @Nullable Long partitionMs;
  public @Nullable String timeIndex;
  public long metadataIntervalMs = 10_000; // 0 for never
  public boolean standby;

  /** The run carries out the stored backfills with the stored options, and reads no feed. */
  public boolean requestsOnly;

  public int workers = Math.max(8, Math.min(32, Runtime.getRuntime().availableProcessors()));
  public int windowBatches; // 0 until it is set
  public int batchWrites; // 0 until it is set
  public long batchBytes = 16 << 20;
  public Consumer<String> log;

  public ReplayConfig(Source source, String topic, Consumer<String> log) {
    this.source = source;
    this.topic = topic;
    this.log = log;
    name = topic;
  }
}
