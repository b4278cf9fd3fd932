package io.walfeed.cluster;

import io.walfeed.protocol.Feature;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Asks the rest of the cluster about its DataNodes. Each call goes over the network. */
public interface ClusterClient {
  /** Asks the ConfigNode. */
  List<DataNodeInfo> nodes() throws IOException;

  /** Asks that DataNode. It throws {@link PeerSettingsException} if trying again will not help. */
  boolean lacksAgent(DataNodeInfo node) throws IOException;

  /** Asks that DataNode. None if it has the first release's agent, or no agent. */
  Set<Feature> featuresOf(DataNodeInfo node) throws IOException;

  PeerChannel connect(DataNodeInfo node) throws IOException;
}
