package io.walfeed.it.flink;

import io.walfeed.flink.WalfeedSource;
import io.walfeed.sandbox.LocalFlink;
import java.net.URL;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.configuration.MetricOptions;
import org.apache.flink.connector.testframe.environment.MiniClusterTestEnvironment;
import org.apache.flink.connector.testframe.external.ExternalContextFactory;
import org.apache.flink.connector.testframe.external.ExternalSystemSplitDataWriter;
import org.apache.flink.connector.testframe.external.source.DataStreamSourceExternalContext;
import org.apache.flink.connector.testframe.external.source.TestingSourceSettings;
import org.apache.flink.connector.testframe.junit.annotations.TestContext;
import org.apache.flink.connector.testframe.junit.annotations.TestEnv;
import org.apache.flink.connector.testframe.junit.annotations.TestSemantics;
import org.apache.flink.connector.testframe.testsuites.SourceTestSuiteBase;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;

/** Flink's own tests of a source. What they call a split is a device here. */
class SourceSuiteIT extends SourceTestSuiteBase<String> {
  @TestEnv
  final MiniClusterTestEnvironment flink =
      new MiniClusterTestEnvironment(
          new MiniClusterResourceConfiguration.Builder()
              .setConfiguration(
                  LocalFlink.configuration()
                      .set(MetricOptions.METRIC_FETCHER_UPDATE_INTERVAL, Duration.ofMillis(200)))
              .setNumberSlotsPerTaskManager(6)
              .withHaLeadershipControl()
              .build());

  @TestSemantics final CheckpointingMode[] semantics = {CheckpointingMode.EXACTLY_ONCE};

  @TestContext final ExternalContextFactory<TopicContext> topics = test -> new TopicContext();

  private static final class TopicContext implements DataStreamSourceExternalContext<String> {
    private final TestTopic topic;
    private long nextTime = 1;

    TopicContext() {
      try {
        topic = new TestTopic().withGroup();
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }

    @Override
    public WalfeedSource<String> createSource(TestingSourceSettings settings) {
      boolean bounded = settings.getBoundedness() == Boundedness.BOUNDED;
      return (bounded ? topic.source().bounded() : topic.source()).build();
    }

    @Override
    public List<String> generateTestData(TestingSourceSettings settings, int split, long seed) {
      long first = nextTime;
      nextTime += 100 + new Random(seed).nextInt(400);
      return LongStream.range(first, nextTime)
          .mapToObj(t -> topic.device(split) + "," + t)
          .toList();
    }

    @Override
    public ExternalSystemSplitDataWriter<String> createSourceSplitDataWriter(
        TestingSourceSettings settings) {
      return new ExternalSystemSplitDataWriter<>() {
        @Override
        public void writeRecords(List<String> records) {
          for (int from = 0; from < records.size(); from += 100) {
            String[] first = records.get(from).split(",");
            try {
              topic.write(first[0], Long.parseLong(first[1]), Math.min(100, records.size() - from));
            } catch (Exception e) {
              throw new IllegalStateException(e);
            }
          }
        }

        @Override
        public void close() {}
      };
    }

    @Override
    public TypeInformation<String> getProducedType() {
      return Types.STRING;
    }

    @Override
    public List<URL> getConnectorJarPaths() {
      return List.of();
    }

    @Override
    public void close() throws Exception {
      topic.close();
    }
  }
}
