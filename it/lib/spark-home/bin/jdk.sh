# shellcheck shell=bash

# Exports RDMA_BED_JDK, the real JDK. JAVA_HOME may name a Spark home instead: see bin/java.
find_jdk() {
  if [[ -z ${JAVA_HOME:-} ]]; then
    local java
    # A Spark home's bin may be on the PATH too.
    while read -r java; do
      RDMA_BED_JDK=$(readlink -f "$java")
      RDMA_BED_JDK=${RDMA_BED_JDK%/bin/java}
      [[ -f $RDMA_BED_JDK/class-path ]] || break
    done < <(type -ap java)
  elif [[ ! -f $JAVA_HOME/class-path ]]; then
    RDMA_BED_JDK=$JAVA_HOME
  fi
  export RDMA_BED_JDK
}

# Prints a name for this build of the JDK, since an archive fits no other.
jdk_name() { stat -L -c 'jdk-%s-%Y' "$RDMA_BED_JDK/lib/modules"; }
