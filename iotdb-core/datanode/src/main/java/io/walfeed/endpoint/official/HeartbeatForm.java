package io.walfeed.endpoint.official;

/** Which parts of a heartbeat's reply IoTDB writes. Consumers ignore parts new to them. */
public enum HeartbeatForm {
  /** 2.0.1-beta. */
  TOPICS,
  /** 2.0.4. */
  TOPICS_AND_NODES,
  /** With the topics to unsubscribe: from 2.0.5, and on the late 1.3 branch. */
  WHOLE
}
