package io.walfeed.flink;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Notice;
import io.walfeed.client.Source;
import io.walfeed.flink.SourceSettings.Start;
import java.time.Duration;
import java.time.Instant;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.RichSourceReaderContext;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads an incremental topic, exactly once if the job has checkpoints.
 *
 * <p>The positions are in the checkpoints. The group only retains the WAL for them, and each source
 * needs a group of its own.
 */
public final class WalfeedSource<T>
    implements org.apache.flink.api.connector.source.Source<T, WalfeedSplit, EnumeratorState>,
        ResultTypeQueryable<T> {
  private static final long serialVersionUID = 1;

  private final SourceSettings settings;
  private final TypeInformation<T> type;
  private final WalfeedDeserializer<T> deserializer;

  private WalfeedSource(
      SourceSettings settings, TypeInformation<T> type, WalfeedDeserializer<T> deserializer) {
    this.settings = settings;
    this.type = type;
    this.deserializer = deserializer;
  }

  /** Starts a source of the records that the deserializer makes, which are of that type. */
  public static <T> Builder<T> builder(
      TypeInformation<T> type, WalfeedDeserializer<T> deserializer) {
    return new Builder<>(type, deserializer);
  }

  /**
   * The settings of a source. It needs a source, a topic and a group. A job that is restored goes
   * on from its checkpoint. Any other starts from what the group has committed, unless one of the
   * {@code from} methods says otherwise; a new group starts at the end.
   */
  public static final class Builder<T> {
    private final TypeInformation<T> type;
    private final WalfeedDeserializer<T> deserializer;
    private @Nullable SerializableSupplier<Source> source;
    private @Nullable String topic;
    private @Nullable String group;
    private Start start = Start.COMMITTED;
    private @Nullable Instant startTime;
    private boolean bounded;
    private boolean answersNotices;
    private Duration discoveryInterval = Duration.ofSeconds(2);

    private Builder(TypeInformation<T> type, WalfeedDeserializer<T> deserializer) {
      this.type = requireNonNull(type, "type");
      this.deserializer = requireNonNull(deserializer, "deserializer");
    }

    /**
     * How to reach the cluster. It is called on the JobManager and on each TaskManager, so it may
     * read a password or a trust store there.
     */
    public Builder<T> source(SerializableSupplier<Source> source) {
      this.source = source;
      return this;
    }

    public Builder<T> topic(String topic) {
      this.topic = topic;
      return this;
    }

    /** It is created if need be. */
    public Builder<T> group(String group) {
      this.group = group;
      return this;
    }

    /** Starts with all that IoTDB holds of the topic, and then follows with no gap. */
    public Builder<T> fromHistory() {
      return from(Start.HISTORY);
    }

    /** Starts at the oldest change that is retained. */
    public Builder<T> fromBeginning() {
      return from(Start.BEGINNING);
    }

    /** Starts after every write that has been acknowledged. */
    public Builder<T> fromEnd() {
      return from(Start.END);
    }

    /** Starts at the first change that arrived at this time or later, by the DataNodes' clocks. */
    public Builder<T> fromTime(Instant arrival) {
      startTime = requireNonNull(arrival, "arrival");
      return from(Start.TIME);
    }

    private Builder<T> from(Start chosen) {
      start = chosen;
      return this;
    }

    /** Ends after the writes that were acknowledged when the job first started. */
    public Builder<T> bounded() {
      bounded = true;
      return this;
    }

    /** Each {@link Notice} is followed by the rows that IoTDB holds in its range. */
    public Builder<T> answerNotices() {
      answersNotices = true;
      return this;
    }

    /** How often to look for new regions and streams; every 2 s by default. */
    public Builder<T> discoveryInterval(Duration interval) {
      if (interval.toMillis() <= 0) {
        throw new IllegalArgumentException(
            "the discovery interval must be at least 1 ms, not " + interval);
      }
      discoveryInterval = interval;
      return this;
    }

    /** Makes no connection. */
    public WalfeedSource<T> build() {
      if (source == null) {
        throw new IllegalArgumentException("the source is not set");
      }
      SourceSettings settings =
          new SourceSettings(
              source,
              required(topic, "topic"),
              required(group, "group"),
              start,
              startTime,
              bounded,
              answersNotices,
              discoveryInterval);
      return new WalfeedSource<>(settings, type, deserializer);
    }

    private static String required(@Nullable String name, String what) {
      if (name == null || name.isBlank()) {
        throw new IllegalArgumentException("the " + what + " is not set");
      }
      return name;
    }
  }

  @Override
  public Boundedness getBoundedness() {
    return settings.bounded() ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public TypeInformation<T> getProducedType() {
    return type;
  }

  @Override
  public SourceReader<T, WalfeedSplit> createReader(SourceReaderContext context) {
    Fetcher fetcher = new Fetcher(settings, "flink-" + context.getIndexOfSubtask());
    context.metricGroup().setPendingBytesGauge(new PendingBytes(settings, fetcher::streams));
    return new WalfeedReader<>(
        context, fetcher, deserializer, settings.bounded(), hasCheckpoints(context));
  }

  /** If that cannot be told, assuming checkpoints is safe, since it commits nothing early. */
  private static boolean hasCheckpoints(SourceReaderContext context) {
    if (context instanceof RichSourceReaderContext rich
        && rich.getRuntimeContext() instanceof StreamingRuntimeContext task) {
      return task.getJobType() != JobType.BATCH
          && CheckpointingOptions.isCheckpointingEnabled(task.getJobConfiguration());
    }
    return true;
  }

  @Override
  public SplitEnumerator<WalfeedSplit, EnumeratorState> createEnumerator(
      SplitEnumeratorContext<WalfeedSplit> context) {
    return new WalfeedEnumerator(context, settings, new SplitDiscovery(settings), null);
  }

  @Override
  public SplitEnumerator<WalfeedSplit, EnumeratorState> restoreEnumerator(
      SplitEnumeratorContext<WalfeedSplit> context, EnumeratorState state) {
    state.checkFits(settings);
    return new WalfeedEnumerator(
        context, settings, new SplitDiscovery(settings), state.started() ? state : null);
  }

  @Override
  public SimpleVersionedSerializer<WalfeedSplit> getSplitSerializer() {
    return CheckpointFormat.SPLIT;
  }

  @Override
  public SimpleVersionedSerializer<EnumeratorState> getEnumeratorCheckpointSerializer() {
    return CheckpointFormat.ENUMERATOR;
  }
}
