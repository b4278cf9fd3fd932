/**
 * What the advice on several subjects shares: the running agent, and IoTDB's path syntax, tables
 * and private fields.
 */
package io.walfeed.host.support;
