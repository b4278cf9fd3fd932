package io.walfeed.host.metadata;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class PeerNodesTest {
  @Test
  public void aConfiguredClientAddressStands() {
    assertEquals("192.0.2.1", PeerNodes.clientHost("192.0.2.1", "192.0.2.9"));
    assertEquals("a.example", PeerNodes.clientHost("a.example", "192.0.2.9"));
  }

  @Test
  public void aWildcardGivesWayToTheInternalAddress() {
    assertEquals("192.0.2.9", PeerNodes.clientHost("0.0.0.0", "192.0.2.9"));
    assertEquals("a.example", PeerNodes.clientHost("::", "a.example"));
  }

  /** The nodes then share a machine, and our client finds them all at its seed's host. */
  @Test
  public void aWildcardDoesNotGiveWayToLoopback() {
    assertEquals("0.0.0.0", PeerNodes.clientHost("0.0.0.0", "127.0.0.1"));
    assertEquals("0.0.0.0", PeerNodes.clientHost("0.0.0.0", "localhost"));
  }
}
