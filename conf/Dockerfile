# Spark's image with rdma-core and the plugin. Build it in the directory that holds the jar, as
# docs/kubernetes.md shows. SPARK_IMAGE must have Java 17 or later.
ARG SPARK_IMAGE=spark:3.5.6-java17
FROM ${SPARK_IMAGE}

USER root
RUN apt-get update \
  && apt-get install --yes --no-install-recommends librdmacm1 ibverbs-providers \
  && rm -rf /var/lib/apt/lists/*
COPY rdma-shuffle-0.2.0.jar /opt/spark/jars/rdma-shuffle.jar
USER 185
