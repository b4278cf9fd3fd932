package io.walfeed.cli.check;

import static org.junit.Assert.assertEquals;

import io.walfeed.cli.check.ProbeOracle.Deleted;
import io.walfeed.cli.check.ProbeOracle.Delivery;
import io.walfeed.cli.check.ProbeOracle.Point;
import io.walfeed.cli.check.ProbeOracle.Written;
import io.walfeed.client.RegionStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.Test;

/** A round with device a in region 1 and device b in region 2. */
public class ProbeOracleTest {
  private static final RegionStream ONE = new RegionStream(1, 1, 0);
  private static final RegionStream TWO = new RegionStream(2, 2, 0);
  private static final RegionStream TWO_ON_NODE_ONE = new RegionStream(1, 2, 0);

  private final List<Delivery> deliveries =
      new ArrayList<>(
          List.of(
              new Written(ONE, new Point("a", 10, 0)),
              new Written(TWO, new Point("b", 10, 0)),
              new Deleted(ONE, 10, 10),
              new Deleted(TWO, 10, 10),
              new Written(ONE, new Point("a", 11, 0)),
              new Written(TWO, new Point("b", 11, 0))));

  private ProbeOracle ledger() {
    ProbeOracle ledger = new ProbeOracle();
    for (String device : List.of("a", "b")) {
      ledger.expect(new Point(device, 10, 0));
      ledger.expect(new Point(device, 11, 0));
    }
    ledger.expectDelete(10);
    deliveries.forEach(ledger::add);
    return ledger;
  }

  @Test
  public void aDataNodeIsProvedByAWriteADeleteAndAWriteAfterTheFlush() {
    assertEquals(List.of(), ledger().faults());
    assertEquals(Set.of(1, 2), ledger().provedNodes());
  }

  @Test
  public void aDataNodeThatLostItsLeadWithinTheRoundIsNotProved() {
    deliveries.set(3, new Deleted(TWO_ON_NODE_ONE, 10, 10));
    deliveries.set(5, new Written(TWO_ON_NODE_ONE, new Point("b", 11, 0)));
    assertEquals(List.of(), ledger().faults());
    assertEquals(Set.of(1), ledger().provedNodes());
  }

  @Test
  public void aMissingDeleteNamesItsDataNode() {
    deliveries.remove(3);
    assertEquals(
        List.of("the delete did not come through from region 2 on DataNode 2"), ledger().faults());
    assertEquals(Set.of(1), ledger().provedNodes());
  }

  @Test
  public void aWriteThatIsLostAfterTheFlushIsAFault() {
    deliveries.remove(5);
    assertEquals(List.of("1 of 4 writes did not come through"), ledger().faults());
    assertEquals(Set.of(1), ledger().provedNodes());
  }

  @Test
  public void aReplicasCopyAWrongValueAndAWiderDeleteAreFaults() {
    deliveries.add(new Written(TWO_ON_NODE_ONE, new Point("b", 10, 0)));
    deliveries.add(new Written(ONE, new Point("a", 11, 7)));
    deliveries.add(new Deleted(TWO, 10, 11));
    assertEquals(
        List.of(
            "region 2 on DataNode 1 delivered a write a second time",
            "region 1 on DataNode 1 delivered a value that was not written",
            "region 2 on DataNode 2 delivered a delete of other times than were deleted"),
        ledger().faults());
  }

  @Test
  public void aSecondReadingMustRepeatEachStreamInItsOrder() {
    ProbeOracle ledger = ledger();
    deliveries.add(0, deliveries.remove(1));
    assertEquals(Set.of(), ledger.differences(deliveries));
    deliveries.add(0, deliveries.remove(2));
    assertEquals(Set.of(ONE), ledger.differences(deliveries));
    assertEquals(Set.of(ONE, TWO), ledger.differences(List.of()));
  }
}
