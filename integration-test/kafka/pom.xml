<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.walfeed</groupId>
    <artifactId>walfeed-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>walfeed-kafka-test</artifactId>
  <name>Walfeed Kafka Connect source: demo, benchmark and end-to-end tests</name>

  <dependencies>
    <dependency>
      <groupId>io.walfeed</groupId>
      <artifactId>walfeed-integration-test</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
